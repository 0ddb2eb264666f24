"""New columns by formula: their syntax, their meaning on a table, and their edits."""
