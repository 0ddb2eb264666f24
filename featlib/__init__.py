"""Feature Lab library."""
