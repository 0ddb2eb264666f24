"""Strong and weak relevance: exact on truth tables, and estimated on samples."""
