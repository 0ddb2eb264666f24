"""New columns by formula: their syntax, and their meaning on a table."""
