"""Projects: a table, how it was read, the current recipe and the pins, and where they are kept."""
