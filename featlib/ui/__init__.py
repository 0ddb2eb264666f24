"""What the pages share, and the parts of those too long for one file."""
