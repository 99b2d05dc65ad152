"""The durable queue's SQL."""
