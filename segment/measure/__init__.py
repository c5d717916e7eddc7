"""Runs of labels, and the objects, zones and units that are measured on them."""
