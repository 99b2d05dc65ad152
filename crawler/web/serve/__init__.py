"""`serve`: a read-only site, feeds and a JSON API over the catalog."""
