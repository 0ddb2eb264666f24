"""What gives a subset of features a loss: a reference, and quicker ones for each family."""
