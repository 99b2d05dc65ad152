"""Downloader and spider middlewares. `addon.py` and `spiders/components.py` give their order."""
