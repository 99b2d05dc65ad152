"""What happens to a record: its raw page, its catalog rows, then the feeds."""
