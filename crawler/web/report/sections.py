"""The report's figures and tables."""

import re
from collections import Counter

from crawler.catalog.outcomes import all_outcomes
from crawler.search.summaries import Row
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.text.times import iso
from crawler.web.report.history import Pass
from crawler.web.report.markup import Markup, join, note, tag

TOTALS = {
    "projects": "ranked WHERE kind = 'project'",
    "lists": "ranked WHERE kind = 'list'",
    "list entries": "current_links JOIN list_weights w ON w.id = source_id WHERE kind = 'entry'",
    "repositories fetched": "repos",
    "site pages": "distinct_pages",
}
CHANGES = {"added": "to", "removed": "from", "renamed": "was", "lost": ""}
MOST_REASONS = 12
MOST_CHANGES = 8
# What makes a reason one of a kind: "renamed to a/b" counts with "renamed to c/d".
PARTICULARS = re.compile(r" (?:to|of) \S+/\S*| https?://\S+")


def subtitle(latest: Pass | None) -> Markup:
    if not latest:
        return join("No crawl has run yet.")
    end = f"finished {_time(latest.finished_at)}" if latest.finished_at else "not finished"
    return join(
        f"Latest pass: {latest.spider or 'a crawl'}, begun {_time(latest.started_at)}, {end}"
    )


def _time(moment: float) -> str:
    return f"{iso(moment)[:16].replace('T', ' ')} UTC"


def totals(db: Database) -> Markup:
    counts = {label: db.value(f"SELECT count(*) FROM {rows}") for label, rows in TOTALS.items()}
    return join(*(tag("li", tag("b", f"{n:,}"), label) for label, n in counts.items() if n))


def projects(rows: list[Row], measure: str) -> Markup:
    if not rows:
        return note("No projects yet.")
    head = tag("tr", tag("th", "project"), *(_number(n, "th") for n in ("stars", "lists", measure)))
    return tag("table", head, *(_project(row, measure) for row in rows))


def _project(row: Row, measure: str) -> Markup:
    labels = filter(None, (row["language"], row["archived"] and "archived"))
    return tag(
        "tr",
        tag(
            "td",
            tag("a", row["repo"], href=row["url"]),
            *(tag("span", label, class_="label") for label in labels),
            tag("small", row["description"]),
            class_="project",
        ),
        _number("" if row["stars"] is None else f"{row['stars']:,}"),
        _number(row["lists"]),
        _number(f"{row[measure]:.1f}"),
    )


def outcomes(storage: Storage, db: Database) -> Markup:
    counts = Counter(
        (met.outcome, PARTICULARS.sub("", met.reason)) for met in all_outcomes(storage, db)
    )
    if not counts:
        return note("No URL has been met yet.")
    # Each outcome's commonest reason comes first, so that a rare failure is not crowded out.
    ordered = counts.most_common()
    leading = {outcome: (outcome, reason) for (outcome, reason), _ in reversed(ordered)}
    shown = list(dict.fromkeys([*leading.values(), *(kind for kind, _ in ordered)]))[:MOST_REASONS]
    rows = [
        tag(
            "tr",
            tag("td", tag("span", outcome, class_=f"outcome {outcome}")),
            tag("td", reason),
            tag(
                "td", tag("i", style=f"width:{count / ordered[0][1]:.1%}"), class_=f"bar {outcome}"
            ),
            _number(f"{count:,}"),
        )
        for (outcome, reason), count in ordered
        if (outcome, reason) in shown
    ]
    others = counts.total() - sum(counts[kind] for kind in shown)
    return join(tag("table", *rows), note(f"And {others:,} for other reasons.") if others else "")


def changes(db: Database, latest: Pass | None) -> Markup:
    if not latest:
        return note("No crawl has run yet.")
    parts = []
    rows = "FROM changes WHERE pass_id = ? AND change = ?"
    for change in CHANGES:
        params = (latest.id, change)
        if count := db.value(f"SELECT count(*) {rows}", *params):
            first = db.rows(
                f"SELECT repo, detail {rows} ORDER BY 1, 2 LIMIT {MOST_CHANGES}", *params
            )
            items = [_change(change, repo, detail) for repo, detail in first]
            items += [tag("li", f"and {count - len(first):,} more")] if count > len(first) else []
            parts += [tag("h3", f"{count:,} {change}"), tag("ul", *items)]
    if latest.is_first:
        parts.append(
            note("This is the first pass. Crawl again to see what the lists add and drop.")
        )
    return join(*parts) or note("Nothing changed.")


def _change(change: str, repo: str, detail: str | None) -> Markup:
    if detail is None:
        return tag("li", repo)
    return tag("li", detail, tag("span", f"{CHANGES[change]} {repo}", class_="aside"))


def _number(value: object, cell: str = "td") -> Markup:
    return tag(cell, value, class_="number")
