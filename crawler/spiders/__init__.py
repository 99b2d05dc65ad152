"""What to ask for next. No parsing rules and no storage."""
