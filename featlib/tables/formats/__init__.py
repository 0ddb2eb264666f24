"""Finding a file's cells."""
