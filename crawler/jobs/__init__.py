"""Where the engine meets the catalog: a crawl's results, its statistics and its repairs."""
