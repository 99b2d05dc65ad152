"""What the extractors return."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Link(NamedTuple):
    """A README's link to another repository, or a list's entry that names none."""

    target: str | None  # OWNER/NAME as the README spells it
    url: str
    kind: Literal["entry", "mention"]
    title: str | None
    description: str | None
    section: tuple[str, ...]
    # How many more entries of this section have the very same URL. Only `audit` asks.
    repeats: int = 0
    # The project's own site, where an entry links to that as well as to its repository.
    homepage: str | None = None


@dataclass(slots=True)
class Readme:
    """A README, or a Markdown sub-page of a list."""

    links: list[Link] = field(default_factory=list)
    # Markdown files of the same repository that may hold more entries, as "REF/PATH".
    sub_pages: list[str] = field(default_factory=list)
    # Links that look like repositories and are not: sponsors, topics, gists, look-alike hosts.
    near_misses: list[str] = field(default_factory=list)
    text: str = ""
    # Changes when its exported document does. "" where a repository has no README.
    digest: str = field(default="", compare=False)


@dataclass(slots=True)
class Repository:
    """What a repository's home page says. None is for what it does not say."""

    repo: str
    id: int
    description: str | None = None
    homepage: str | None = None
    stars: int | None = None
    forks: int | None = None
    topics: list[str] = field(default_factory=list)
    language: str | None = None
    license: str | None = None
    archived: bool = False
    fork_of: str | None = None
    created_at: str | None = None
    pushed_at: str | None = None
    is_list: bool = False
    readme_truncated: bool = False
    # Where the README itself is, as "REF/PATH".
    readme_file: str | None = None
    readme: Readme = field(default_factory=Readme)


# The names of the boxes that a site puts around each page's text. See `crawler.extract.frame`.
Frame = frozenset[str]


class DocumentRules(NamedTuple):
    """What to know of a page's site to make its document: the user's selectors, and its frame."""

    selector: str | None = None
    drop: str | None = None
    frame: Frame = frozenset()
