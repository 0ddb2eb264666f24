"""The fitted model, its families, its notes, and scoring new rows."""
