"""Functions that return figures: plotly for 3D, altair for 2D."""
