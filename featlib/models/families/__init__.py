"""A file for each family of models, and what they share."""
