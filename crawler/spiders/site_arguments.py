"""Reads the `site` spider's arguments."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from scrapy.settings import BaseSettings

from crawler.config import options
from crawler.errors import BadUsage
from crawler.middlewares.credentials import Credentials
from crawler.spiders.arguments import as_list
from crawler.spiders.seeds import read_seeds
from crawler.urls import normalize_url

_LOGIN = re.compile(r"://[^/?#\s]*@")
# In a seed that can't be read. A comma or the message's length may have cut it before its "@".
_QUOTED_LOGIN = re.compile(r"""(['"](?:\w+://)?)(?:.*@|(?<=//)[^\s/:'"]*:(?!\d+[/'"])[^'"]*)""")


def read_site_seeds(seeds: Any, seeds_file: Any, credentials: Credentials) -> list[str]:
    """The seeds without their logins, which go to `credentials`."""
    if isinstance(seeds, str):
        # A comma in a password does not start another seed.
        seeds = _LOGIN.sub(lambda login: login[0].replace(",", "%2C"), seeds)
    try:
        return read_seeds(seeds, seeds_file, partial(_read_seed, credentials), "an http(s) URL")
    except BadUsage as error:
        message, has_login = _QUOTED_LOGIN.subn(r"\1***@", str(error))
    hint = ", with any / ? or # in a password percent-encoded" if has_login else ""
    raise BadUsage(message + hint)


def _read_seed(credentials: Credentials, text: str) -> str | None:
    # People leave the scheme off, but a bare word is far likelier a slip than a host.
    if re.fullmatch(r"[^\s/:@.]+(\.[^\s/:@.]+)+(:\d+)?(/\S*)?", text):
        text = f"https://{text}"
    url = normalize_url(text) if re.match(r"https?://[^/\s]", text, re.I) else None
    if url and "@" in text:
        credentials.take_from(text.encode(errors="replace").decode())
    return url


def read_domains(value: str | list[str] | None, settings: BaseSettings) -> list[str]:
    if value is None:
        return []
    if (names := [name.strip() for name in as_list(value, ",")]) != ["*"]:
        if domains := options.host_names("domains", names):
            return sorted(set(domains))
        raise BadUsage("domains is empty: expected host names, or *.")
    if not settings.getint("DEPTH_LIMIT"):
        raise BadUsage("domains=* needs a depth limit: add -s DEPTH_LIMIT=N.")
    return ["*"]


def read_filters(added: Any, settings: BaseSettings) -> list[Callable[..., Any]]:
    """Those of CRAWL_FILTERS, and then those of the `filters` argument."""
    argument = BaseSettings({"filters": [added] if callable(added) else added})
    functions = options.functions(settings, "CRAWL_FILTERS") | options.functions(
        argument, "filters"
    )
    return list(functions.values())
