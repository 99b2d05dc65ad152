"""One self-contained HTML page about the latest pass and the best of the catalog."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from crawler.changes.record import detail_of, subject_of
from crawler.search.filters import Filters
from crawler.search.top import novel, top
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.text import clean
from crawler.text.times import iso
from crawler.web.report import sections
from crawler.web.report.chart import FRAME
from crawler.web.report.history import latest_pass, read_samples
from crawler.web.report.timelines import pace_chart, progress_chart

PROJECTS = 10


def render_report(storage: Storage, db: Database) -> str:
    latest = latest_pass(db)
    samples = read_samples(db, latest.id) if latest else []
    page = _environment().get_template("page.html")
    return page.render(
        latest=latest,
        totals=sections.totals(db),
        progress=progress_chart(samples, bool(latest and latest.finished_at)),
        pace=pace_chart(samples),
        top=top(db, "project", Filters(), PROJECTS),
        novel=novel(db, "project", Filters(), PROJECTS),
        outcomes=sections.outcomes(storage, db),
        changes=sections.changes(db, latest.id) if latest else {},
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"frame": FRAME, "subject_of": subject_of, "detail_of": detail_of}
    environment.filters["grouped"] = "{:,}".format
    environment.filters["utc"] = lambda moment: f"{iso(moment)[:16].replace('T', ' ')} UTC"
    return environment


def _printable(value: object) -> object:
    """Escaping leaves control characters and direction marks. Our own markup is no plain str."""
    if value is None:
        return ""
    return clean(value) if type(value) is str else value
