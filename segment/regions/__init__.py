"""Connected regions, from one hierarchy of merges."""
