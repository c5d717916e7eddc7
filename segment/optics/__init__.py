"""How light and edges change the colours that a mixture describes."""
