"""What work may use of time and memory, and how long work is run and stopped."""
