"""A request as text: `Request.to_dict()` as JSON, less all that a plain GET has too."""

import base64
import pickle
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict

from crawler.errors import UnstorableRequest

PLAIN_GET = Request("data:,").to_dict()
# Values that JSON would turn into something else are pickled, as Scrapy's own JOBDIR does.
PICKLED = "_pickled"


def dump_request(request: Request, spider: Spider, skipped_meta: Collection[str]) -> str | None:
    """None for a plain GET. Its URL and priority have columns of their own."""
    try:
        fields = request.to_dict(spider=spider)
    except ValueError:
        raise _unstorable(request, "its callback and errback must be spider methods") from None
    del fields["url"], fields["priority"]
    fields["meta"] = {key: each for key, each in request.meta.items() if key not in skipped_meta}
    fields = {
        name: value
        for name, value in fields.items()
        if name not in PLAIN_GET or value != PLAIN_GET[name]
    }
    if "body" in fields:
        fields["body"] = request.body.decode("latin-1")
    if "headers" in fields:
        fields["headers"] = {
            name.decode("latin-1"): [value.decode("latin-1") for value in values]
            for name, values in fields["headers"].items()
        }
    if others := [name for name, value in fields.items() if not _survives_json(value)]:
        try:
            fields[PICKLED] = pickled({name: fields.pop(name) for name in others})
        except Exception as error:
            raise _unstorable(request, f"its {' or '.join(others)} won't pickle: {error}") from None
    return orjson.dumps(fields).decode() if fields else None


def load_request(url: str, stored: str | None, spider: Spider) -> Request:
    fields = orjson.loads(stored or "{}")
    fields["body"] = fields.get("body", "").encode("latin-1") or None
    fields["headers"] = {
        name.encode("latin-1"): [value.encode("latin-1") for value in values]
        for name, values in fields.get("headers", {}).items()
    }
    try:
        fields |= unpickled(fields.pop(PICKLED)) if PICKLED in fields else {}
        return request_from_dict(fields | {"url": url}, spider=spider)
    except Exception as error:
        raise UnstorableRequest(
            f"The queued request for {url} does not fit the spider as it is now: {error}"
        ) from error


def pickled(value: object) -> str:
    return base64.b64encode(pickle.dumps(value, protocol=5)).decode()


def unpickled(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _survives_json(value: object) -> bool:
    with suppress(TypeError):
        text = orjson.dumps(value, option=orjson.OPT_PASSTHROUGH_SUBCLASS)
        # By repr, since an enum's member can equal its value.
        return repr(orjson.loads(text)) == repr(value)
    return False


def _unstorable(request: Request, why: str) -> UnstorableRequest:
    return UnstorableRequest(f"The request {request} can't be stored in the job: {why}.")
