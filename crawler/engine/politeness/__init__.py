"""When a host may be asked: pace, pauses, outages and hours."""
