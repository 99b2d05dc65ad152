"""Reduce a URL to the repository, topic or file that it names on GitHub, and back."""

import re
from collections.abc import Collection
from urllib.parse import quote, unquote

_GITHUB_HOSTS = frozenset(
    f"{www}github.com{port}" for www in ("", "www.") for port in ("", ".", ":22", ":80", ":443")
)
# First path segments that GitHub has pages of its own under. Kept to those that get linked:
# one too few costs a request, and one too many loses a repository.
_RESERVED = re.compile(
    "about|account|advisories|apps|blog|codespaces|collections|contact|customer-stories"
    "|copilot|enterprise|enterprises|explore|features|gist|login|marketplace|mcp|models"
    "|notifications|open-source|organizations|orgs|platform|pricing|readme|resources"
    "|search|security|sessions|settings|showcases|site|solutions|sponsors|stars"
    "|topics|trending|user-attachments|users",
    re.IGNORECASE,
)
# The scheme is optional, and "hhttps://" and "https;//" are typing slips that lists do hold.
_URL = re.compile(
    r"(?:(?:(?:git\+)?(?:h?https?|ssh)|git)[:;]//(?:[^/\\?#@]*@)?|//)?([^/\\?#@]+)/([^?#]*)",
    re.IGNORECASE,
)
_OWNER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")
_NAME = re.compile(r"(?!\.+\Z)[A-Za-z0-9._-]{1,100}")
# Nine links in ten are this simple.
_PLAIN_URL = re.compile(rf"https://github\.com/(({_OWNER.pattern})/[\w-]{{1,100}})", re.ASCII)
_GIT_SUFFIX = re.compile(r"\.git\.*\Z", re.IGNORECASE)
_TOPIC = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,49}")
_PASTED_LINK = re.compile(r"(?:\[|%5B).{0,2000}?(?:\]|%5D)\(([^()]+)", re.IGNORECASE)
# Where text that stuck to a link starts: punctuation, a space of any width, or Chinese or Japanese.
_STUCK_TEXT = re.compile(r"[,;:!|()\[\]}<>'\"*`\s\u2000-\U0010ffff]")


def repo_name(url: str, hosts: Collection[str] = ()) -> str | None:
    """Return OWNER/NAME, as spelled, for any URL of a repository on github.com or on `hosts`."""
    lowered = url.lower()
    if "github.com" not in lowered and not any(host in lowered for host in hosts):
        return None
    if plain := _PLAIN_URL.fullmatch(url):
        return None if _RESERVED.fullmatch(plain[2]) else plain[1]
    return _repo(_segments(url, hosts))


def topic_name(url: str, hosts: Collection[str] = ()) -> str | None:
    match _segments(url, hosts):
        case ["topics", topic] if _TOPIC.fullmatch(topic):
            return topic
    return None


def blob_file(url: str, hosts: Collection[str] = ()) -> tuple[str, str] | None:
    """Return (OWNER/NAME, "REF/PATH") for the URL of a file's page."""
    segments = _segments(url, hosts)
    if len(segments) > 4 and segments[2] == "blob" and (repo := _repo(segments)):
        return repo, "/".join(segments[3:])
    return None


def is_named_like_a_list(repo: str) -> bool:
    """Return whether the name in OWNER/NAME starts with "awesome"."""
    return repo.partition("/")[2].lower().startswith("awesome")


def _repo(segments: list[str]) -> str | None:
    if len(segments) < 2:
        return None
    owner, name = segments[:2]
    if not _NAME.fullmatch(name):
        name = _STUCK_TEXT.split(name, maxsplit=1)[0].rstrip(".")
    name = _GIT_SUFFIX.sub("", name)
    if _OWNER.fullmatch(owner) and _NAME.fullmatch(name) and not _RESERVED.fullmatch(owner):
        return f"{owner}/{name}"
    return None


def _segments(url: str, hosts: Collection[str]) -> list[str]:
    """Return the decoded path segments of a URL on GitHub, and none for any other URL."""
    url = url.strip()
    if url.startswith("git@"):
        url = url[4:].replace(":", "/", 1)
    elif pasted := _PASTED_LINK.match(url):
        url = pasted[1]
    path = _path(url, hosts)
    if path.startswith(("https:", "http:", "github.com/")):  # The prefix was pasted twice.
        path = _path(path, hosts)
    segments: list[str] = []
    for segment in (unquote(path) if "%" in path else path).split("/"):
        if segment == "..":
            del segments[-1:]
        elif segment and segment != ".":
            segments.append(segment)
    return segments


def _path(url: str, hosts: Collection[str]) -> str:
    if parts := _URL.match(url):
        host = parts[1].lower()
        if host in _GITHUB_HOSTS or host in hosts:
            return parts[2]
    return ""


# Keys: the one spelling by which the frontier and the catalog know a page

# Stored links use this origin, whichever GITHUB_URL they are fetched from.
GITHUB = "https://github.com"
SUB_PAGE = "/blob/HEAD/"
# As "REF/PATH", where a page does not say which file its README is.
DEFAULT_README = "HEAD/README.md"
# Where GitHub looks for a README, in its order, and the usual names of one in Markdown.
README_FOLDERS = (".github/", "", "docs/")
README_NAMES = ("README.md", "readme.md", "Readme.md", "README.markdown")


def sub_page_key(repo: str, path: str) -> str:
    """Return a file's key, which is the same under any branch that a link names."""
    return f"{repo.lower()}{SUB_PAGE}{path}"


def split_sub_page_key(key: str) -> tuple[str, str]:
    repo, _, path = key.partition(SUB_PAGE)
    return repo, path


def blob_url(repo: str, file: str) -> str:
    return f"{GITHUB}/{repo}/blob/{quote(file)}"


def url_of(key: str, github_url: str) -> str:
    """Return the URL at `github_url` of the page with this key."""
    if key.startswith(("http://", "https://")):
        return key
    return f"{github_url}/{quote(key) if SUB_PAGE in key else key}"
