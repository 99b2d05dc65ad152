"""Jinja2, as the report and `serve` both use it."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from crawler.changes.formats import detail_of, name_of_change
from crawler.text import clean


def environment_for(package: str, folder: str) -> Environment:
    """Loads the templates in a package's `folder`, and the stylesheets that all share."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, folder), PackageLoader(__package__, "static")]),
        autoescape=True,
        auto_reload=False,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"name_of_change": name_of_change, "detail_of": detail_of}
    environment.filters["grouped"] = "{:,}".format
    return environment


def _printable(value: object) -> object:
    """Escaping leaves control characters and direction marks. Our own markup is no plain str."""
    if value is None:
        return ""
    return clean(value) if type(value) is str else value
