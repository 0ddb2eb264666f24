"""The cached engine, the model families, and what a fit can tell."""
