"""Which features to keep: filters, wrappers and relevance."""
