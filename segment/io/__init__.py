"""Files in and out: images and models."""
