"""Reading what cells mean."""
