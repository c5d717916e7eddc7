"""Label maps and small grids: runs, specks, polygons and votes."""
