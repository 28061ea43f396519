"""Reading and writing ids, formulas and rows."""
