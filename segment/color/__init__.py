"""Pixels, colour spaces and histograms."""
