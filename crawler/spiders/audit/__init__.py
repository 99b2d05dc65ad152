"""The spiders of `audit`. They have no name, so `crawl` does not offer them."""
