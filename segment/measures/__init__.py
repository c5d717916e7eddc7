"""Objects, zones and real units, from plain labels, names and pixels."""
