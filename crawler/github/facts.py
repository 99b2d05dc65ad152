"""A repository's facts, from the parts of its home page."""

import re
from datetime import UTC, datetime
from typing import Any

from crawler.errors import UnreadablePage, WrongPage
from crawler.extract.lists.markup import Element, select, text_of
from crawler.extract.model import Repository
from crawler.github.parts import Parts, dig, sidebar_data
from crawler.text import clean

_HOME_LOCATION = "/<user-name>/<repo-name>"
_HOME_ROUTE = "/:user_id/:repository"
_DIMENSION = "octolytics-dimension-repository_"
_REPO = re.compile(r"[\w-]{1,39}/[\w.-]{1,100}", re.ASCII)
_COUNT = re.compile(r"([0-9][0-9,]{0,24})(?: |\Z)")
_LICENSE_WORD = re.compile(r"\s*\blicen[sc]es?\b(?: found)?", re.IGNORECASE)


def read_facts(parts: Parts) -> Repository:
    """Read the facts from the embedded JSON if the page has it, and otherwise from its markup."""
    frame, payload, _ = parts
    metas = {meta.get("name", ""): meta.get("content", "") for meta in frame.iter("meta")}
    _require_home_page(metas, frame)
    repo = _repo(metas.get(_DIMENSION + "nwo"))
    repo_id = as_count(metas.get(_DIMENSION + "id"))
    if repo is None or repo_id is None:
        raise UnreadablePage("the page does not name its repository")
    created_at = dig(payload, "codeViewLayoutRoute", "repo", "createdAt")
    facts = Repository(
        repo,
        repo_id,
        fork_of=_repo(metas.get(_DIMENSION + "parent_nwo")),
        created_at=as_time(created_at or dig(payload, "repo", "createdAt")),
        language=_first(frame, "//h2[.='Languages']/following::li[1]//span[text()][1]"),
    )
    if about := sidebar_data(payload):
        _read_sidebar_data(facts, about)
    else:
        _read_sidebar(facts, frame)
    if facts.stars is None:
        facts.stars = _counter(frame, "repo-stars-counter-star", "starred")
    if facts.forks is None:
        facts.forks = _counter(frame, "repo-network-counter", "forked")
    if facts.stars is None and not is_empty(parts):
        raise UnreadablePage("the page has no star count")
    return facts


def is_empty(parts: Parts) -> bool:
    """Return whether the repository has no commits."""
    layout = parts.payload.get("codeViewLayoutRoute") or parts.payload
    return dig(layout, "repo", "isEmpty") is True or bool(
        select(parts.frame, "//h3[starts-with(normalize-space(), 'This repository is empty')]")
    )


def _require_home_page(metas: dict[str, str], frame: Element) -> None:
    location = metas.get("analytics-location")
    route = metas.get("route-pattern")
    if location == _HOME_LOCATION:
        return
    if select(frame, "//title[starts-with(., 'Page not found') and contains(., 'GitHub')]"):
        raise WrongPage("GitHub's page for what is not found")
    if location and location.startswith(_HOME_LOCATION + "/"):
        kind = clean(location.split("/")[3])[:40]
        raise WrongPage(f"a repository's {kind} page, not its home page")
    if route == _HOME_ROUTE:
        return
    if elsewhere := route or location:
        raise WrongPage(f"not a repository but GitHub's {clean(elsewhere).split('(')[0][:60]}")
    raise UnreadablePage("not a GitHub page that we know")


def _read_sidebar_data(facts: Repository, about: dict[str, Any]) -> None:
    facts.description = as_text(about.get("description"))
    facts.homepage = as_text(about.get("website"))
    facts.stars = as_count(about.get("stargazerCount"))
    facts.forks = as_count(about.get("forksCount"))
    if isinstance(topics := about.get("topics"), list):
        facts.topics = [name for topic in topics if (name := as_text(dig(topic, "name")))]
    wording = dig(about, "repo", "license", "spdxId") or dig(about, "repo", "license", "name")
    facts.license = as_license(wording)
    facts.archived = dig(about, "repo", "isArchived") is True


def _read_sidebar(facts: Repository, frame: Element) -> None:
    if about := select(frame, "//h2[.='About']/.."):
        block = about[0]
        facts.description = _first(block, ".//p[contains(@class, 'f4')]")
        link = ".//svg[contains(@class, 'octicon-link')]/following-sibling::span/a/@href"
        facts.homepage = _first(block, link)
    else:
        block = frame
        facts.description = _first(block, "//*[@itemprop='about']")
        facts.homepage = _first(block, "//*[@itemprop='url']/a/@href")
        facts.language = facts.language or _first(block, "//span[@class='lang']")
    topics = select(block, ".//a[contains(@class, 'topic-tag')]")
    facts.topics = list(dict.fromkeys(filter(None, (clean(text_of(a)) for a in topics))))
    # The security policy has the same icon.
    law = ".//svg[contains(@class, 'octicon-law')]/parent::*[contains(., 'icense')]"
    facts.license = as_license(_first(block, law))
    banner = "//div[contains(@class, 'flash-warn')][contains(., 'archived by the owner')]"
    facts.archived = bool(select(frame, banner))


def _counter(frame: Element, element_id: str, verb: str) -> int | None:
    social = f"//a[contains(@class, 'social-count')]/@aria-label[contains(., '{verb}')]"
    return as_count(_first(frame, f"//span[@id='{element_id}']/@title") or _first(frame, social))


def _first(block: Element, query: str) -> str | None:
    """Return the text of the first element or attribute that matches."""
    for found in select(block, query):
        return as_text(found if isinstance(found, str) else text_of(found))
    return None


def _repo(value: str | None) -> str | None:
    return value if value and _REPO.fullmatch(value) else None


# Values from JSON or markup. Each is None where the value is missing or of another kind.


def as_text(value: object) -> str | None:
    return (clean(value) or None) if isinstance(value, str) else None


def as_count(value: object) -> int | None:
    if isinstance(value, str) and (digits := _COUNT.match(value)):
        value = int(digits[1].replace(",", ""))
    return value if type(value) is int and 0 <= value < 2**63 else None


def as_license(value: object) -> str | None:
    wording = as_text(value)
    if wording is None:
        return None
    name = _LICENSE_WORD.sub("", wording).strip()
    return "Other" if name in ("", "View", "Unknown", "NOASSERTION") else name


def as_time(value: object) -> str | None:
    try:
        time = datetime.fromisoformat(str(value))
        time = time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None
    return time.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"
