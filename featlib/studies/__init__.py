"""Questions that take many fits, or a fit seen from one side."""
