"""Keys: the one spelling by which the frontier and the catalog know a URL."""

from urllib.parse import quote

# Stored links use this origin, whichever GITHUB_URL they are fetched from.
GITHUB = "https://github.com"
SUB_PAGE = "/blob/HEAD/"
# As "REF/PATH", where a page does not say which file its README is.
DEFAULT_README = "HEAD/README.md"


def sub_page_key(repo: str, path: str) -> str:
    """A file is the same page under any branch that a link names."""
    return f"{repo.lower()}{SUB_PAGE}{path}"


def split_sub_page_key(key: str) -> tuple[str, str]:
    repo, _, path = key.partition(SUB_PAGE)
    return repo, path


def blob_url(repo: str, file: str) -> str:
    return f"{GITHUB}/{repo}/blob/{quote(file)}"


def url_of(key: str, github_url: str) -> str:
    if key.startswith(("http://", "https://")):
        return key
    return f"{github_url}/{quote(key) if SUB_PAGE in key else key}"
