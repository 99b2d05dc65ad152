"""How often each server is asked, and what is done when it refuses or is down."""
