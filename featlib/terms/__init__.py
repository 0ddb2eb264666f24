"""Terms: a recipe's features with their defaults settled. Each kind has a file."""
