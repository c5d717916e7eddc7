"""Cut-outs from a few scribbles."""
