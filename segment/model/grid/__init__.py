"""Spatial problems are solved on a small grid of cells, and the answer is enlarged along the image's edges."""
