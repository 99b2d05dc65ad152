"""Find, rank and compare what the catalog holds."""
