"""Cut-outs from scribbles, and the backdrop that is found without any."""
