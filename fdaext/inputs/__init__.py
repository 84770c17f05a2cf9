"""Turn whatever the user passed into checked blocks of rows, and remember how."""
