"""GitHub's repository search: qualifiers, pages that are offsets, and the cap on results."""

import base64
import re
from datetime import UTC, datetime

MAX_RESULTS = 1000


def search(api, query, first, after):
    """Return the count, this page's repositories, and the next page's cursor or None."""
    found = api.search_results(query)
    reachable = [repo for repo in found[:MAX_RESULTS] if repo.name not in api.unsearchable]
    start = int(base64.b64decode(after).partition(b":")[2]) if after else 0
    end = start + first
    cursor = base64.b64encode(b"cursor:%d" % end).decode() if end < len(reachable) else None
    return len(found), reachable[start:end], cursor


def matching(repos, query):
    """Return the matches, the most stars first. Of a qualifier given twice, the last counts."""
    terms = [term.replace('"', "") for term in re.findall(r'(?:"[^"]*"|\S)+', query.lower())]
    qualifiers = dict(term.split(":", 1) for term in terms if ":" in term)
    for word in (term for term in terms if ":" not in term):
        repos = [repo for repo in repos if word in f"{repo.name} {repo.description}".lower()]
    for name, value in qualifiers.items():
        repos = _filtered(repos, name, value)
    return sorted(repos, key=lambda repo: (-repo.stars, repo.id))


def _filtered(repos, name, value):
    if name == "stars":
        is_within = _range(value, int, int)
        return [repo for repo in repos if is_within(repo.stars)]
    if name in ("created", "pushed"):
        is_within = _range(value.upper(), _time("00:00:00"), _time("23:59:59"))
        return [repo for repo in repos if is_within(getattr(repo, f"{name}_at") or "")]
    if name == "language":
        return [repo for repo in repos if (repo.language or "").lower() == value]
    if name == "topic":
        return [repo for repo in repos if value in repo.topics]
    # GitHub takes an unknown qualifier for a word.
    return []


def _time(of_day):
    def read(text):
        moment = datetime.fromisoformat(text if "T" in text else f"{text}T{of_day}")
        return f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"

    return read


def _range(text, first, last):
    operator, value = re.fullmatch("([<>]?=?)(.*)", text).groups()
    if operator == ">":
        return last(value).__lt__
    if operator == "<":
        return first(value).__gt__
    if operator:
        value = f"{value}..*" if operator == ">=" else f"*..{value}"
    start, _, end = value.partition("..")
    low = None if start == "*" else first(start)
    high = None if end == "*" else last(end or start)
    return lambda each: (low is None or low <= each) and (high is None or each <= high)
