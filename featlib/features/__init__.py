"""The recipe, the registry of transformations, and the design blocks built from them."""
