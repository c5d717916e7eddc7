"""Frames in order: what carries over from each to the next."""
