"""What a model is: the recipe, the registry, terms, rows and folds."""
