"""The page on which classes are painted, and its server. Only ``segment paint`` imports this."""
