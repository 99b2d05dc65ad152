"""When a host may be asked, and how often."""
