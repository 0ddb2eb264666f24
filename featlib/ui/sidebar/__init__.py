"""The recipe's controls, at hand on every page."""
