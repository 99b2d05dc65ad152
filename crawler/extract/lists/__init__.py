"""Reads a README: its entries, their sections, and whether it is a list."""
