"""Tables of any library: their column labels, row labels and scalar columns."""
