"""Turns requests into rows of the frontier, and leases back into requests."""

import base64
import hashlib
import pickle
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from secrets import token_hex
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.misc import load_object
from scrapy.utils.request import request_from_dict

from crawler.engine.frontier import REQUEST, NewRow, Row
from crawler.engine.lease import PARENT, Again, Lease, LeaseOutcome, leases_of
from crawler.errors import UnstorableRequest
from crawler.urls.origins import origin_of

# The meta key by which a spider says which requests are the same, in place of the fingerprint.
KEY = "frontier_key"
# True of one download only, or kept in a column.
UNSTORED_META = frozenset({KEY, PARENT, "depth", "download_latency", "sent_at", "acquired_host"})
MAX_REMEMBERED_KEYS = 200_000
MAX_PRIORITY = 2**62


class RequestCodec:
    """For any spider. A subclass may add kinds of rows, and put several in one request."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self._crawler, self._spider = crawler, crawler.spider
        self._filters = load_object(crawler.settings["DUPEFILTER_CLASS"]) is not BaseDupeFilter
        self._start_requests: Counter[bytes] = Counter()
        # Spares the frontier most repeats. It knows the rest itself.
        self._seen: set[str] = set()
        self.pass_id = 0

    def encode(self, request: Request, parent: Row | None) -> NewRow | None:
        """None for a request that is known to be in the frontier already."""
        if (key := self._key(request, parent)) in self._seen:
            return None
        return NewRow(
            key=key,
            url=request.url,
            kind=REQUEST,
            slot=origin_of(request.url) or request.url.partition(":")[0],
            depth=int(request.meta.get("depth", parent.depth + 1 if parent else 0)),
            found_on=parent and parent.name,
            request=self._dump(key, request),
            priority=bounded(request.priority),
        )

    def revise(self, row: Row, request: Request) -> Row:
        """The row for a retry, which has its own meta and priority."""
        return row._replace(
            url=request.url,
            request=self._dump(row.key, request),
            priority=bounded(request.priority),
        )

    def decode(self, leases: list[Lease]) -> Request:
        row = leases[0].row
        request = self._load(row)
        request.priority, request.meta["depth"] = row.priority, row.depth
        return request

    def finished(self, lease: Lease) -> LeaseOutcome | None:
        """Only now are its children sure to be committed no later than whatever repeats them."""
        if len(self._seen) > MAX_REMEMBERED_KEYS:
            self._seen.clear()
        self._seen.update(child.key for child in lease.children if child.kind == REQUEST)

    def origin_of(self, slot: str) -> str:
        return slot

    def batch_size(self, slot: str) -> int:
        """How many rows of this slot may share one request."""
        return 1

    def fits_a_batch(self, lease: Lease) -> bool:
        """Whether this row may share a request with others."""
        return lease.fits_a_batch

    def needs_download(self, lease: Lease) -> bool:
        """False where a middleware will answer its request, so it need not wait for its host."""
        return lease.needs_download

    def leases_of_item(self, item: object, request: Request | None) -> list[Lease]:
        """The leases that fail when a pipeline raises for this item."""
        leases = leases_of(request)
        return leases if len(leases) == 1 else []

    def _key(self, request: Request, parent: Row | None) -> str:
        if (given := request.meta.get(KEY)) is not None:
            identity = hashlib.sha1(str(given).encode(errors="replace")).digest()
        else:
            identity = self._crawler.request_fingerprinter.fingerprint(request)
        if self._filters and not request.dont_filter:
            return identity.hex()
        if parent or not request.meta.get("is_start_request"):
            return token_hex(16)
        # `start()` runs again at each resume, and by every worker, and must add nothing new.
        self._start_requests[identity] += 1
        return f"{identity.hex()}-{self.pass_id}-{self._start_requests[identity]}"

    def _dump(self, key: str, request: Request) -> str | None:
        return dump_request(request, self._spider, UNSTORED_META)

    def _load(self, row: Row) -> Request:
        return load_request(row.url, row.request, self._spider)


class InMemoryCodec(RequestCodec):
    """With no JOBDIR the requests themselves are kept, so they may hold anything."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._requests: dict[str, Request] = {}

    def finished(self, lease: Lease) -> LeaseOutcome | None:
        if not isinstance(lease.outcome, Again):
            del self._requests[lease.row.key]

    def _dump(self, key: str, request: Request) -> None:
        meta = {name: each for name, each in request.meta.items() if name not in UNSTORED_META}
        self._requests[key] = request.replace(meta=meta)
        self._seen.add(key)

    def _load(self, row: Row) -> Request:
        return self._requests[row.key].copy()


def bounded(priority: int) -> int:
    """A priority that fits its column."""
    return max(-MAX_PRIORITY, min(priority, MAX_PRIORITY))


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
