"""Files that hold arrays, whatever the arrays mean."""
