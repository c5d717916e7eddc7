"""Weighted points, and their summary in cells."""
