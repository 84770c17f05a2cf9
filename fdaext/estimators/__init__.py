"""One module or folder for each method: a problem goes in, and a solution comes out."""
