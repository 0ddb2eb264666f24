"""Choosing a model for the user: the first one, and the edits that improve it."""
