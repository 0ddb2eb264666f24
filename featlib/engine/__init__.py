"""Blocks, designs, cross-products and factors: the linear algebra and nothing else."""
