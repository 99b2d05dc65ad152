"""Downloader and spider middlewares, in the order that `crawler.settings` lists."""
