"""A fit as a pandas and scikit-learn script."""
