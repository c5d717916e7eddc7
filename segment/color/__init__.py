"""Pixels, their colour spaces and their histograms."""
