"""Models, their predictions, and how they are fitted, saved and scored."""
