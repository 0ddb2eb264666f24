"""Parts of the Scaling page."""
