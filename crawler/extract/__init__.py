"""Bytes in, facts out. Imports no Scrapy, so worker processes start quickly."""
