"""An audit from answers that were asked for just now."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crawler.audit.answers import Answer
from crawler.audit.duplicates import also_at, duplicates
from crawler.audit.findings import Finding, Report, WrittenLink
from crawler.audit.history import update_history
from crawler.audit.routes import Route
from crawler.audit.verdicts import in_order, judge, new_names
from crawler.text.times import iso


@dataclass
class Plan:
    """A list's links, and where those that are to be checked lead."""

    links: list[WrittenLink]
    routed: list[Route | Finding]
    # The `id` of each link that is to be checked, if not all are.
    chosen: set[int] | None = None

    def choose(self, chosen: set[int]) -> None:
        self.chosen = chosen
        self.routed = [route for route in self.routed if id(route.link) in chosen]

    @property
    def count(self) -> int:
        return len(self.links if self.chosen is None else self.chosen)


def live_report(
    subject: str,
    plans: Sequence[Plan],
    answers: Mapping[str, Answer],
    data_dir: Path,
    hosts: Collection[str],
) -> Report:
    now = iso(time.time())
    since = update_history(data_dir, answers, now)
    findings = []
    for plan in plans:
        found = list(judge(plan.routed, answers, hosts, since))
        for duplicate in duplicates(plan.links, new_names(plan.routed, answers), hosts):
            found += _blamed(duplicate, plan.chosen)
        findings += _once_a_place(in_order(found, plan.links))
    are_all = all(plan.chosen is None for plan in plans)
    return Report(
        subject,
        count=sum(plan.count for plan in plans),
        unit=("link", "links") if are_all else ("changed link", "changed links"),
        checked_at=now,
        findings=findings,
    )


def _blamed(duplicate: Finding, chosen: set[int] | None) -> list[Finding]:
    """A new entry is the duplicate, even if it stands above the old one."""
    if chosen is None or id(duplicate.link) in chosen:
        return [duplicate]
    if not duplicate.original or id(duplicate.original) not in chosen:
        return []
    duplicate.link, duplicate.original = duplicate.original, duplicate.link
    duplicate.detail = also_at(duplicate.original, duplicate.link)
    return [duplicate]


def _once_a_place(findings: list[Finding]) -> list[Finding]:
    """A reference's uses share one definition."""
    firsts: dict[object, Finding] = {}
    for finding in findings:
        link = finding.link
        place = id(link) if link.offset is None else (link.file, link.offset)
        firsts.setdefault((finding.kind, place), finding)
    return list(firsts.values())
