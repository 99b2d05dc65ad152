"""The fields of the public records, in the order that exports give them."""

REPO_FIELDS = (
    "repo",
    "id",
    "url",
    "depth",
    "description",
    "homepage",
    "stars",
    "forks",
    "topics",
    "language",
    "license",
    "archived",
    "fork_of",
    "created_at",
    "pushed_at",
    "is_list",
    "readme_truncated",
    "html_sha256",
    "fetched_at",
    "extra",
)
LINK_FIELDS = ("source", "target", "url", "kind", "title", "description", "section", "first_seen")
PAGE_FIELDS = ("url", "title", "depth", "status", "html_sha256", "fetched_at", "extra")
OUTCOME_FIELDS = ("url", "outcome", "reason", "depth", "found_on")
