"""What scalers do to numbers, clusters and learners."""
