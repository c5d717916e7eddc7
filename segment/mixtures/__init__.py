"""Points in, a Mixture out, by each method. Nothing here knows of images."""
