"""Models, how they come about, their evidence and their results."""
