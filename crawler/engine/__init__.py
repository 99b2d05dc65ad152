"""A durable queue and politeness for any spider. Knows nothing of GitHub or the catalog."""
