"""Learning colour and texture from labelled images."""
