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
from crawler.storage.files import OutputFile

ANY = "any"
_KINDS = (*FindingKind, ANY)
_RULE = re.compile(r"(\S+)\s+(\S+)(?:\s+#.*)?")
_HEADER = "# Accepted findings. Each line is a finding, or `any`, and then a URL.\n"
# `--accept` began a file with this while it wrote one `duplicate` line for any number of copies.
_OLD_HEADER = "# Findings that `audit` leaves out."


class AcceptedRule(NamedTuple):
    """One line of the file. A URL that ends in `*` is a prefix."""

    line: int
    kind: str
    url: str


class Accepted:
    """The rules of a folder's `.audit-accepted`."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / ".audit-accepted"
        # Whether a `duplicate` line of an old file has accepted more than one copy.
        self.has_uncounted_copies = False
        self._used: set[AcceptedRule] = set()
        self._parse(read_text(self.path) if self.path.exists() else "")

    def skips(self, link: WrittenLink) -> bool:
        """Return whether the link need not be requested at all."""
        return any(rule.kind == ANY for rule in self._rules_for(link.href, link.url))

    def covers(self, finding: Finding, *, is_new: bool = False) -> bool:
        """Return whether a finding is accepted, and note the rules that it used.

        `is_new` says that the link may have been added since the rules were written.
        """
        rules = self._rules_for(finding.link.href, finding.link.url, *finding.same_as)
        rules = [rule for rule in rules if rule.kind in (ANY, finding.kind)]
        has_wildcard = any(rule.kind == ANY or rule.url.endswith("*") for rule in rules)
        if finding.kind != FindingKind.DUPLICATE or has_wildcard or not rules:
            self._used.update(rules)
            return bool(rules)
        # Each line accepts one extra copy.
        self._used.update(rules[: finding.earlier_copies])
        if len(rules) >= finding.earlier_copies:
            return True
        if is_new or _OLD_HEADER not in self.text:
            return False
        self.has_uncounted_copies = True
        return True

    def unused(
        self, links: Iterable[WrittenLink], unsettled: Collection[WrittenLink]
    ) -> Iterator[AcceptedRule]:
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
        lines = (self.text or _HEADER).splitlines()
        count = len(lines)
        for finding in findings:
            while not self.covers(finding, is_new=True):
                lines.append(f"{finding.kind} {_one_word(finding.link.href)}")
                self._add_rule(len(lines), lines[-1])
        if len(lines) > count:
            self._write(lines)

    def has(self, url: str) -> bool:
        return bool(self._rules_for(url))

    def follow(self, old_url: str, new_url: str, *, keep_old: bool) -> None:
        """Make the lines that name `old_url` name `new_url`, or copy them if `keep_old`."""
        lines = self.text.splitlines()
        kinds_of_new = {rule.kind for rule in self._rules_for(new_url)}
        for rule in self._rules_for(old_url):
            if rule.kind in kinds_of_new or rule.url.endswith("*"):
                continue
            line = lines[rule.line - 1].replace(rule.url, _one_word(new_url), 1)
            if keep_old:
                lines.append(line.removeprefix("\ufeff"))
            else:
                lines[rule.line - 1] = line
        if lines != self.text.splitlines():
            self._write(lines)

    def _write(self, lines: list[str]) -> None:
        end = "\r\n" if "\r\n" in self.text else "\n"
        self._parse(end.join(lines) + end)
        with OutputFile(str(self.path)).open() as file:
            file.write(self.text.encode())

    def _parse(self, text: str) -> None:
        self.text = text
        self._rules: list[AcceptedRule] = []
        self._by_url: dict[str, list[AcceptedRule]] = defaultdict(list)
        self._prefixes: list[str] = []
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                self._add_rule(number, line)

    def _add_rule(self, number: int, line: str) -> None:
        found = _RULE.fullmatch(line.strip())
        if not found or found[1].lower() not in _KINDS:
            raise BadUsage(
                f"{self.path}:{number} must be a finding and a URL, such as "
                f"'duplicate https://a.example/'. The findings: {', '.join(_KINDS)}."
            )
        rule = AcceptedRule(number, found[1].lower(), found[2])
        self._rules.append(rule)
        self._by_url[unquote(rule.url)].append(rule)
        if rule.url.endswith("*"):
            self._prefixes.append(unquote(rule.url[:-1]))

    def _rules_for(self, *urls: str) -> list[AcceptedRule]:
        keys = {unquote(_one_word(url)) for url in urls}
        keys |= {f"{each}*" for each in self._prefixes for key in keys if key.startswith(each)}
        return sorted(rule for key in keys for rule in self._by_url.get(key, ()))


def _one_word(url: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), url) or "()"
