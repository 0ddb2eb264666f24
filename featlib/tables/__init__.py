"""Reading files, column kinds and the built-in data sets."""
