"""`source=api`: the same records from GitHub's GraphQL API, many repositories a query."""
