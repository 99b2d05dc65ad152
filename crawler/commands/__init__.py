"""Thin Scrapy commands over the rest of the package."""
