# MOVED
# ruff: noqa
from crawler.github.lookups import MARKDOWN_SUFFIXES as MARKDOWN
from crawler.github.lookups import Lookup as Lookup
from crawler.github.lookups import fragments_for


def query_for(lookups):
    return f"query {{ r0: {lookups[0].field()} }} {fragments_for(lookups)}"
