"""Measuring an image's light against a model's, and undoing the difference."""
