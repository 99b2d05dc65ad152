"""What the crawls found, and how it is written. Imports no Scrapy."""
