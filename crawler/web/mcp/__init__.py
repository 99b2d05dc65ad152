"""`mcp`: the catalog as tools for an assistant."""
