"""Models, what they say about pixels, and how they are fitted, saved and scored."""
