"""Image files: decoding, encoding, colour profiles and tiles."""
