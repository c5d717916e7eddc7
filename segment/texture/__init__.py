"""What surrounds each pixel, and the small networks that read classes from it."""
