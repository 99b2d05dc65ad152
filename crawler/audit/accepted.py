"""The findings that a maintainer has accepted for good."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.git import read_text
from crawler.errors import BadUsage
from crawler.storage.files import Target

FILE_NAME = ".audit-accepted"
ANY = "any"
_KINDS = (*FindingKind, ANY)
_RULE = re.compile(r"(\S+)\s+(\S+)(?:\s+#.*)?")
_HEADER = "# Findings that `audit` leaves out. Each line is a finding, or `any`, and then a URL.\n"


class Accepted:
    """The rules in a folder's `.audit-accepted`. A URL that ends in `*` is a prefix."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.text = read_text(self.path) if self.path.exists() else ""
        self._rules: set[tuple[str, str]] = set()
        for number, line in enumerate(self.text.removeprefix("\ufeff").splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                rule = _RULE.fullmatch(line.strip())
                if not rule or rule[1].lower() not in _KINDS:
                    raise BadUsage(
                        f"{self.path}:{number} must be a finding and a URL, such as "
                        f"'duplicate https://a.example/'. The findings: {', '.join(_KINDS)}."
                    )
                self._rules.add((rule[1].lower(), unquote(rule[2])))
        self._prefixes = [(kind, url[:-1]) for kind, url in self._rules if url.endswith("*")]

    def skips(self, link: WrittenLink) -> bool:
        """Return whether the link need not be requested at all."""
        return self._has(ANY, link)

    def leave_out(self, report: Report) -> Report:
        kept = [finding for finding in report.findings if not self._covers(finding)]
        report.accepted += len(report.findings) - len(kept)
        report.findings = kept
        return report

    def _covers(self, finding: Finding) -> bool:
        links = filter(None, (finding.link, finding.original))
        return any(self._has(kind, link) for link in links for kind in (ANY, finding.kind))

    def add(self, findings: Iterable[Finding]) -> None:
        rules = dict.fromkeys((each.kind.value, _spelling(each.link)) for each in findings)
        if not rules:
            return
        self._rules |= {(kind, unquote(url)) for kind, url in rules}
        text = self.text or _HEADER
        end = "\r\n" if "\r\n" in text else "\n"
        self.text = text.removesuffix(end) + end + "".join(f"{k} {u}{end}" for k, u in rules)
        with Target(str(self.path)).open() as file:
            file.write(self.text.encode())

    def _has(self, kind: str, link: WrittenLink) -> bool:
        return any(
            (kind, url) in self._rules
            or any(each == kind and url.startswith(prefix) for each, prefix in self._prefixes)
            for url in (unquote(_spelling(link)), unquote(link.url))
        )


def _spelling(link: WrittenLink) -> str:
    """Return the link's URL as one word, whatever it holds."""
    return re.sub(r"\s", lambda space: quote(space[0]), link.href) or "()"
