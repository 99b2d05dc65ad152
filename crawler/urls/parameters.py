"""Takes parameters out of a URL, and leaves the rest as it was written."""

import re
from collections.abc import Callable

# Some names always mean a session. The others do where their value is a long random one.
_SURE_SESSION_NAMES = (
    r"phpsess(?:ion)?id|jsessionid|aspsessionid[a-z]*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid"
    r"|xtcsid|modsid|force_sid|moodlesession|cakephp|ci_session|jservsessionid\w*|cgisessid"
)
SESSION_NAMES = rf"{_SURE_SESSION_NAMES}|_{{0,2}}(?:sid|sess(?:ion)?(?:[_-]?(?:id|key|token))?)"
# 16 characters or more, of letters and digits, and not words with a number after them.
_RANDOM = (
    r"(?=[\w%,.-]{16})(?=[^&;]*[a-z])(?=[^&;]*\d|[a-z]{22})"
    r"(?![a-z]+(?:[_-][a-z]+)*[_-]\d+(?:[&;]|$))"
)
_SESSION_PAIR = re.compile(
    rf"(?:(?:{_SURE_SESSION_NAMES})=|(?:{SESSION_NAMES})={_RANDOM}|s=(?=[\da-f]{{32}}(?:[&;]|$)))"
    r"[^&;]*",
    re.I,
)
# Some forums put ";" between parameters.
_SESSION_BY_SEMICOLON = re.compile(
    rf"(?<=\?){_SESSION_PAIR.pattern};|;{_SESSION_PAIR.pattern}", re.I
)
# Java's /a;jsessionid=ID, and ASP.NET's /(S(ID))/a.
_SESSION_IN_PATH = re.compile(
    rf";(?:{SESSION_NAMES})=[^/;]*|/\((?:[a-z]\([\w-]{{20,}}\))+\)(?=/)", re.I
)


def without_parameters(url: str, is_unwanted: Callable[[str], object]) -> str:
    if "?" not in url:
        return url
    address, mark, fragment = url.partition("#")
    page, _, query = address.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not is_unwanted(pair)]
    if kept == pairs:
        return url
    query = "&".join(filter(None, kept))
    return page + (f"?{query}" if query else "") + mark + fragment


def without_session_ids(url: str) -> str:
    if ";" in url or "/(" in url:
        path, mark, query = url.partition("?")
        url = _SESSION_IN_PATH.sub("", path) + _SESSION_BY_SEMICOLON.sub("", mark + query)
    return without_parameters(url, _SESSION_PAIR.fullmatch)
