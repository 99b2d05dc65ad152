"""What `crawler.crawl` and `crawler.Catalog` are made of."""
