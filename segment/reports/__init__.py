"""What a run writes for people: pictures, tables and the gallery."""
