"""Points in, Mixture out. Nothing here knows of images."""
