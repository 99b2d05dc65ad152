"""One self-contained HTML page about the latest pass and the best of the catalog."""

from importlib.resources import files
from string import Template

from crawler.search.filters import Filters
from crawler.search.top import novel, top
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.web.report import sections
from crawler.web.report.history import latest_pass, read_samples
from crawler.web.report.timelines import pace_chart, progress_chart

PROJECTS = 10


def render_report(storage: Storage, db: Database) -> str:
    latest = latest_pass(db)
    samples = read_samples(db, latest.id) if latest else []
    return Template(_asset("page.html")).substitute(
        style=_asset("style.css"),
        subtitle=sections.subtitle(latest),
        totals=sections.totals(db),
        progress=progress_chart(samples, bool(latest and latest.finished_at)),
        pace=pace_chart(samples),
        top=sections.projects(top(db, "project", Filters(), PROJECTS), "score"),
        novel=sections.projects(novel(db, "project", Filters(), PROJECTS), "novelty"),
        outcomes=sections.outcomes(storage, db),
        changes=sections.changes(db, latest),
    )


def _asset(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")
