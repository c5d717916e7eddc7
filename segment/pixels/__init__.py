"""Pixels in memory: their spaces, their histograms, and painting them."""
