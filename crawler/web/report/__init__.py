"""Renders one self-contained HTML page about the latest pass and the best of the catalog."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from crawler.catalog.outcomes import all_outcomes
from crawler.catalog.progress import latest_pass, read_samples
from crawler.changes import Change, ChangeRecord, changes_of_pass
from crawler.search.filters import Filters
from crawler.search.top import novel, top
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.text.times import iso
from crawler.web.report.charts import FRAME, pace_chart, progress_chart
from crawler.web.templating import environment_for

PROJECTS = 10
TOTALS = {
    "projects": "ranked WHERE kind = 'project'",
    "lists": "ranked WHERE kind = 'list'",
    "list entries": "current_links JOIN list_weights w ON w.id = source_id WHERE kind = 'entry'",
    "repositories fetched": "repos",
    "site pages": "distinct_pages",
}
MOST_REASONS = 12
# What makes a reason one of a kind: "renamed to a/b" counts with "renamed to c/d".
PARTICULARS = re.compile(r" (?:to|of) \S+/\S*| https?://\S+")


class OutcomeCounts(NamedTuple):
    """Outcome, reason and count for the commonest reasons, and how many URLs had another."""

    shown: list[tuple[str, str, int]]
    others: int


def render_report(storage: Storage, db: Database) -> str:
    latest = latest_pass(db)
    samples = read_samples(db, latest.id) if latest else []
    environment = environment_for(__name__, "")
    environment.globals["frame"] = FRAME
    environment.filters["utc"] = lambda moment: f"{iso(moment)[:16].replace('T', ' ')} UTC"
    return environment.get_template("page.html").render(
        latest=latest,
        totals={label: db.value(f"SELECT count(*) FROM {rows}") for label, rows in TOTALS.items()},
        progress=progress_chart(samples, bool(latest and latest.finished_at)),
        pace=pace_chart(samples),
        top=top(db, "project", Filters(), PROJECTS),
        novel=novel(db, "project", Filters(), PROJECTS),
        outcomes=_outcomes(storage, db),
        changes=_changes(db, latest.id) if latest else {},
    )


def _outcomes(storage: Storage, db: Database) -> OutcomeCounts:
    counts = Counter(
        (met.outcome, PARTICULARS.sub("", met.reason)) for met in all_outcomes(storage, db)
    )
    ordered = counts.most_common()
    # Each outcome's commonest reason is shown, so that a rare failure is not crowded out.
    commonest: dict[str, str] = {}
    for (outcome, reason), _ in ordered:
        commonest.setdefault(outcome, reason)
    shown = set(commonest.items())
    for kind, _ in ordered:
        if len(shown) < MOST_REASONS:
            shown.add(kind)
    rows = [(*kind, count) for kind, count in ordered if kind in shown]
    return OutcomeCounts(rows, others=counts.total() - sum(counts[kind] for kind in shown))


def _changes(db: Database, pass_id: int) -> dict[Change, list[ChangeRecord]]:
    found = defaultdict(list)
    for record in changes_of_pass(db, pass_id):
        found[record.change].append(record)
    return {change: found[change] for change in Change if change in found}
