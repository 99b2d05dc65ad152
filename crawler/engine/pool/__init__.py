"""The processes that read pages, so that downloading goes on meanwhile."""
