"""One self-contained HTML page about the latest pass and the best of the catalog."""

from crawler.catalog.samples import read_samples
from crawler.search.filters import Filters
from crawler.search.top import novel, top
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.text.times import iso
from crawler.web.report import sections
from crawler.web.report.chart import FRAME
from crawler.web.report.history import latest_pass
from crawler.web.report.timelines import pace_chart, progress_chart
from crawler.web.templating import environment_for

PROJECTS = 10


def render_report(storage: Storage, db: Database) -> str:
    latest = latest_pass(db)
    samples = read_samples(db, latest.id) if latest else []
    environment = environment_for(__name__, "")
    environment.globals["frame"] = FRAME
    environment.filters["utc"] = lambda moment: f"{iso(moment)[:16].replace('T', ' ')} UTC"
    return environment.get_template("page.html").render(
        latest=latest,
        totals=sections.totals(db),
        progress=progress_chart(samples, bool(latest and latest.finished_at)),
        pace=pace_chart(samples),
        top=top(db, "project", Filters(), PROJECTS),
        novel=novel(db, "project", Filters(), PROJECTS),
        outcomes=sections.outcomes(storage, db),
        changes=sections.changes(db, latest.id) if latest else {},
    )
