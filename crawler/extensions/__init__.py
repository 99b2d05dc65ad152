"""Components that live as long as a crawl."""
