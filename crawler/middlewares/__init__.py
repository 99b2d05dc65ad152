"""Downloader and spider middlewares. `settings.py` gives their order."""
