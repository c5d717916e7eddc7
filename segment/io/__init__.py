"""Files to pixels and back: decoding, encoding, colour profiles, tiles and georeferencing."""
