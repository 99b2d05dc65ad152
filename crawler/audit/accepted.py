"""Reads and writes `.audit-accepted`, the findings that a maintainer has accepted for good."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from crawler.audit.findings import Finding, FindingKind, WrittenLink
from crawler.audit.git import read_text
from crawler.errors import BadUsage
from crawler.storage.files import Target

ANY = "any"
_KINDS = (*FindingKind, ANY)
_RULE = re.compile(r"(\S+)\s+(\S+)(?:\s+#.*)?")
_HEADER = "# Findings that `audit` leaves out. Each line is a finding, or `any`, and then a URL.\n"


class Rule(NamedTuple):
    """One line of the file. A URL that ends in `*` is a prefix."""

    line: int
    kind: str
    url: str


class Accepted:
    """The rules of a folder's `.audit-accepted`."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / ".audit-accepted"
        self.text = read_text(self.path) if self.path.exists() else ""
        self._used: set[Rule] = set()
        self._rules: list[Rule] = []
        self._by_url: dict[str, list[Rule]] = defaultdict(list)
        self._prefixes: list[str] = []
        for number, line in enumerate(self.text.removeprefix("\ufeff").splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                self._add_rule(number, line)

    def skips(self, link: WrittenLink) -> bool:
        """Return whether the link need not be requested at all."""
        return any(rule.kind == ANY for rule in self._rules_for(link.href, link.url))

    def covers(self, finding: Finding) -> bool:
        """Return whether a finding is accepted, and note the rules that it used."""
        rules = self._rules_for(finding.link.href, finding.link.url, *finding.same_as)
        rules = [rule for rule in rules if rule.kind in (ANY, finding.kind)]
        if finding.kind != FindingKind.DUPLICATE:
            self._used.update(rules)
            return bool(rules)
        # A line that names a duplicate accepts one more copy, and not any number of them.
        unlimited = [rule for rule in rules if rule.kind == ANY or rule.url.endswith("*")]
        self._used.update(unlimited or rules[: finding.earlier_copies])
        return bool(unlimited) or len(rules) >= finding.earlier_copies

    def unused(
        self, links: Iterable[WrittenLink], unsettled: Collection[WrittenLink]
    ) -> Iterator[Rule]:
        """Yield the rules that no finding used, but for those whose link may still need them."""
        needed = set(self._used)
        for link in links:
            for rule in self._rules_for(link.href, link.url):
                # Only a run with a token can tell that an entry is stale.
                if link in unsettled or rule.kind in (ANY, FindingKind.STALE):
                    needed.add(rule)
        for rule in self._rules:
            if rule not in needed and rule.kind != FindingKind.SUGGESTION:
                yield rule

    def add(self, findings: Iterable[Finding]) -> None:
        """Append the lines that accept these findings to the file."""
        end = "\r\n" if "\r\n" in self.text else "\n"
        lines = (self.text or _HEADER).removesuffix(end).split(end)
        count = len(lines)
        for finding in findings:
            while not self.covers(finding):
                lines.append(f"{finding.kind} {_one_word(finding.link.href)}")
                self._add_rule(len(lines), lines[-1])
        if len(lines) > count:
            self.text = end.join(lines) + end
            with Target(str(self.path)).open() as file:
                file.write(self.text.encode())

    def _add_rule(self, number: int, line: str) -> None:
        found = _RULE.fullmatch(line.strip())
        if not found or found[1].lower() not in _KINDS:
            raise BadUsage(
                f"{self.path}:{number} must be a finding and a URL, such as "
                f"'duplicate https://a.example/'. The findings: {', '.join(_KINDS)}."
            )
        rule = Rule(number, found[1].lower(), found[2])
        self._rules.append(rule)
        self._by_url[unquote(rule.url)].append(rule)
        if rule.url.endswith("*"):
            self._prefixes.append(unquote(rule.url[:-1]))

    def _rules_for(self, *urls: str) -> list[Rule]:
        keys = {unquote(_one_word(url)) for url in urls}
        keys |= {f"{each}*" for each in self._prefixes for key in keys if key.startswith(each)}
        return sorted(rule for key in keys for rule in self._by_url.get(key, ()))


def _one_word(url: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), url) or "()"
