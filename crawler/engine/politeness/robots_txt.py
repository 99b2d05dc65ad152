"""What a robots.txt asks of us. Groups are chosen here, by RFC 9309, and Protego matches paths."""

import re
from collections import defaultdict

from protego import Protego

from crawler.text.encoding import decode_html

MAX_BYTES = 500 * 1024
LONGEST_DELAY = 24 * 3600
ANYONE = "*"
# With the misspellings and missing colons that Protego accepts.
_AGENT = re.compile(r"user[- ]?agent\s*[:\s]\s*(.*)", re.I)
_RULE = re.compile(r"(?:allow|di[asl]+[oa]w)\b", re.I)
_PACE = re.compile(r"(?:crawl[- ]delay|request[- ]rate)\b", re.I)


class Rules:
    """The rules for one user agent, from a file's first MAX_BYTES."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        lines = decode_html(body[:MAX_BYTES], "text/plain; charset=utf-8").splitlines()
        if len(body) > MAX_BYTES:
            # Half a rule would be another rule.
            lines.pop()
        ours = _lines_for(product_token(user_agent), lines)
        self._parsed = Protego.parse("\n".join([f"User-agent: {ANYONE}", *ours]))
        self.sitemaps = list(self._parsed.sitemaps)
        rate = self._parsed.request_rate(ANYONE)
        by_rate = rate.seconds / rate.requests if rate and rate.requests > 0 else 0
        delay = max(self._parsed.crawl_delay(ANYONE) or 0, by_rate)
        self.delay = min(delay, LONGEST_DELAY) if delay > 0 else 0.0

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(url, ANYONE)


def product_token(user_agent: str) -> str:
    """The name alone: "Some-Bot/1.0 (+https://…)" gives "some-bot"."""
    if re.match(r"\*(\s|$)", user_agent):
        return ANYONE
    return re.split(r"[^\w-]", user_agent.lstrip("*"))[0].lower()


def _lines_for(token: str, lines: list[str]) -> list[str]:
    """Those of the groups that name `token`, or else of those for anyone, and the sitemaps."""
    groups: dict[str, list[str]] = defaultdict(list)
    others: list[str] = []
    # Only a rule ends a run of names. A delay is for the names just above it.
    group: set[str] = set()
    just_above: set[str] = set()
    had_rule = had_pace = False
    for line in (each.partition("#")[0].strip() for each in lines):
        if agent := _AGENT.match(line):
            named = {product_token(agent[1])} & {token, ANYONE}
            group = named if had_rule else group | named
            just_above = named if had_rule or had_pace else just_above | named
            had_rule = had_pace = False
            # A group with no rules allows everything.
            groups |= {name: [] for name in named if name not in groups}
        elif _RULE.match(line):
            had_rule = True
            for name in group:
                groups[name].append(line)
        elif _PACE.match(line):
            had_pace = True
            for name in just_above:
                groups[name].append(line)
        elif line[:4].lower() == "site":
            others.append(line)
    return groups[token if token in groups else ANYONE] + others
