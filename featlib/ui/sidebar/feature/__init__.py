"""The editor of one feature."""
