"""Reads the settings, and names any that is wrong."""
