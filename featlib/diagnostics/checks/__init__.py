"""Checks in plain words, each with the edit that would answer it."""
