"""Turns requests into rows of the frontier, and leases back into requests."""

import base64
import copy
import hashlib
import pickle
from collections import Counter
from collections.abc import Collection, MutableMapping
from contextlib import suppress
from secrets import token_hex
from typing import Any

import orjson
from cachetools import FIFOCache
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name
from scrapy.utils.request import request_from_dict

from crawler.engine.frontier import REQUEST, NewRow, Row
from crawler.engine.lease import PARENT, Again, Lease, LeaseOutcome, is_ordinary, leases_of
from crawler.errors import UnstorableRequest
from crawler.urls import origin_of

# The meta key by which a spider says which requests are the same, in place of the fingerprint.
KEY = "frontier_key"
# True of one download only, or kept in a column.
UNSTORED_META = frozenset({KEY, PARENT, "depth", "download_latency", "sent_at"})
# Meta keys that don't make a start request another request. Proxies are often drawn at random.
INCIDENTAL_META = UNSTORED_META | {"is_start_request", "proxy", "download_slot"}
# Joins an origin and a download slot in the name of a slot.
VIA = " via "
MAX_REMEMBERED_KEYS = 200_000
MAX_PRIORITY = 2**62

PLAIN_GET = Request("data:,").to_dict()
# Fields of a stored request: the values that JSON would alter, and a subclass with its attributes.
PICKLED = "_pickled"
SUBCLASS = "_subclass"


class RequestCodec:
    """The codec for any spider. A subclass may add kinds of rows, and batch them."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._filters = load_object(crawler.settings["DUPEFILTER_CLASS"]) is not BaseDupeFilter
        self._start_requests: Counter[str] = Counter()
        self._pass_id = 0
        # Keys met in this run, and whether each is sure to be in the frontier. This spares the
        # frontier most repeats, and it knows the rest itself.
        self._seen: MutableMapping[str, bool] = FIFOCache(MAX_REMEMBERED_KEYS)
        self._unstored_keys: set[str] = set()

    @property
    def _spider(self) -> Spider:
        assert self._crawler.spider
        return self._crawler.spider

    def begin_pass(self, pass_id: int) -> None:
        self._pass_id = pass_id

    def encode(self, request: Request, parent: Row | None) -> NewRow | None:
        """Return a request's row, or None if the frontier is known to have it."""
        key = self._key(request, parent)
        if self._seen.get(key) or key in self._unstored_keys:
            return None
        return _row(key, request, parent, self._dump(key, request))

    def is_repeat(self, row: NewRow) -> bool:
        """Note a row that is to be queued, and say whether one like it is on its way there."""
        if row.kind != REQUEST:
            return False
        if row.key in self._seen:
            return True
        self._seen[row.key] = False
        return False

    def unstored_row(self, request: Request, parent: Row | None) -> Row:
        """Return a row, for no frontier, of a request that `encode` could not store."""
        row = _row(self._key(request, parent), request, parent, None)
        if not request.dont_filter:
            self._unstored_keys.add(row.key)
        return Row(
            id=0,
            key=row.key,
            url=row.url,
            kind=row.kind,
            slot=row.slot,
            depth=row.depth,
            found_on=row.found_on,
            priority=row.priority,
        )

    def revise(self, row: Row, request: Request) -> Row:
        """Return the row for a retry, which has its own meta and priority."""
        return row._replace(
            url=request.url,
            slot=slot_of(request),
            request=self._dump(row.key, request),
            priority=bounded(request.priority),
        )

    def decode(self, leases: list[Lease]) -> Request:
        row = leases[0].row
        request = leases[0].request or self._load(row)
        if leases_of(request):
            # Scrapy has this very object in hand, since it was yielded twice.
            request = copy.copy(request)
        request.priority = row.priority
        request.meta.pop("sent_at", None)
        request.meta.pop(KEY, None)
        request.meta["depth"] = row.depth
        return request

    def finished(self, lease: Lease) -> LeaseOutcome | None:
        """Hear that Scrapy is done with a lease. A subclass may return its final outcome."""
        # Only now are its children sure to be committed no later than whatever repeats them.
        for child in lease.children:
            if child.kind == REQUEST:
                self._seen[child.key] = True
        return None

    def origin_of(self, slot: str) -> str:
        return slot.partition(VIA)[0]

    def batch_size(self, slot: str) -> int:
        """Return how many rows of this slot may share one request."""
        return 1

    def fits_a_batch(self, lease: Lease) -> bool:
        """Say whether this row may share a request with others."""
        return True

    def needs_download(self, lease: Lease) -> bool:
        """Say whether a row must wait for its host, as it need not if a middleware answers it."""
        return True

    def leases_of_item(self, item: object, request: Request | None) -> list[Lease]:
        """Return the leases that fail when a pipeline raises for this item."""
        leases = leases_of(request)
        return leases if len(leases) == 1 else []

    def _key(self, request: Request, parent: Row | None) -> str:
        meta = request.meta
        if meta.get(KEY) is None:
            key = self._crawler.request_fingerprinter.fingerprint(request).hex()
        else:
            key = hashlib.sha1(str(meta[KEY]).encode(errors="replace")).hexdigest()
        if self._filters and not request.dont_filter:
            return key
        if parent or not is_from_start(request):
            return token_hex(16)
        # `start()` runs again at each resume, and by every worker, and must add nothing new.
        key = f"{key}-{self._pass_id}{_digest_of_arguments(request)}"
        self._start_requests[key] += 1
        return f"{key}-{self._start_requests[key]}"

    def _dump(self, key: str, request: Request) -> str | None:
        return dump_request(request, self._spider, UNSTORED_META)

    def _load(self, row: Row) -> Request:
        return load_request(row.url, row.request, self._spider)


class InMemoryCodec(RequestCodec):
    """Keeps the requests themselves, for a crawl with no JOBDIR, so they may hold anything."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._seen = {}
        self._requests: dict[str, Request] = {}

    def is_repeat(self, row: NewRow) -> bool:
        return False

    def finished(self, lease: Lease) -> None:
        if not isinstance(lease.outcome, Again):
            del self._requests[lease.row.key]

    def _dump(self, key: str, request: Request) -> None:
        self._requests[key] = request
        self._seen[key] = True

    def _load(self, row: Row) -> Request:
        return self._requests[row.key]


class HostSlot(str):
    """The `download_slot` that Scrapy would put in a request's meta, as nobody chose one."""

    __slots__ = ()


def download_slot_of(request: Request) -> str:
    """Return the download slot that was chosen for a request, if any."""
    name = request.meta.get("download_slot")
    if name is None or isinstance(name, HostSlot):
        return ""
    return str(name)


def slot_of(request: Request) -> str:
    """Return the name of the slot in which an ordinary request waits."""
    origin = origin_of(request.url) or request.url.partition(":")[0]
    download_slot = download_slot_of(request)
    return f"{origin}{VIA}{download_slot}" if download_slot else origin


def is_from_start(request: Request) -> bool:
    """Say whether `start()` yielded a request. One with a depth was sent, and yielded again."""
    return bool(request.meta.get("is_start_request")) and "depth" not in request.meta


def is_rerouted(request: Request) -> bool:
    """Say whether a downloader middleware has given a request another host or download slot."""
    if not is_ordinary(request):
        return False
    row = leases_of(request)[0].row
    is_unchanged = request.url == row.url and not download_slot_of(request)
    return not is_unchanged and slot_of(request) != row.slot


def bounded(priority: int) -> int:
    """Return a priority that fits its column."""
    return max(-MAX_PRIORITY, min(priority, MAX_PRIORITY))


def dump_request(request: Request, spider: Spider, skipped_meta: Collection[str]) -> str | None:
    """Return as JSON whatever a request has that a plain GET has not, but its URL and priority."""
    fields = {name: getattr(request, name) for name in request.attributes}
    fields["headers"] = dict(request.headers)
    try:
        fields["callback"] = _name_of(request.callback, spider)
        fields["errback"] = _name_of(request.errback, spider)
    except ValueError:
        raise _unstorable(request, "its callback and errback must be spider methods") from None
    del fields["url"], fields["priority"]
    fields["meta"] = {
        key: value
        for key, value in request.meta.items()
        if key not in skipped_meta and not isinstance(value, HostSlot)
    }
    if not type(request).__module__.startswith("scrapy."):
        fields = {name: value for name, value in fields.items() if name in PLAIN_GET}
        fields[SUBCLASS] = (type(request), _own_attributes(request))
    elif type(request) is not Request:
        fields["_class"] = global_object_name(type(request))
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
    others = [name for name, value in fields.items() if not _survives_json(value)]
    if others:
        try:
            fields[PICKLED] = pickled({name: fields.pop(name) for name in others})
        except Exception as error:
            parts = " or ".join(others).replace(SUBCLASS, "attributes")
            raise _unstorable(request, f"its {parts} won't pickle ({error})") from None
    return orjson.dumps(fields).decode() if fields else None


def load_request(url: str, stored: str | None, spider: Spider) -> Request:
    fields = orjson.loads(stored or "{}")
    fields["url"] = url
    fields["body"] = fields.get("body", "").encode("latin-1") or None
    fields["headers"] = {
        name.encode("latin-1"): [value.encode("latin-1") for value in values]
        for name, values in fields.get("headers", {}).items()
    }
    try:
        if PICKLED in fields:
            fields |= unpickled(fields.pop(PICKLED))
        request = request_from_dict(fields, spider=spider)
        if SUBCLASS in fields:
            return _as_subclass(request, *fields[SUBCLASS])
    except Exception as error:
        raise UnstorableRequest(
            f"The queued request for {url} does not fit the spider as it is now: {error}"
        ) from error
    return request


def pickled(value: object) -> str:
    return base64.b64encode(pickle.dumps(value, protocol=5)).decode()


def unpickled(text: str | bytes) -> Any:
    return pickle.loads(base64.b64decode(text))


def _row(key: str, request: Request, parent: Row | None, stored: str | None) -> NewRow:
    return NewRow(
        key=key,
        url=request.url,
        kind=REQUEST,
        slot=slot_of(request),
        depth=int(request.meta.get("depth", parent.depth + 1 if parent else 0)),
        found_on=parent and parent.name,
        request=stored,
        priority=bounded(request.priority),
    )


def _digest_of_arguments(request: Request) -> str:
    """Return what tells a start request from others for its URL: its cb_kwargs and its meta."""
    meta = {key: value for key, value in request.meta.items() if key not in INCIDENTAL_META}
    if KEY in request.meta or not (meta or request.cb_kwargs):
        return ""
    arguments = [meta, request.cb_kwargs]
    try:
        text = repr(arguments) if _survives_json(arguments) else pickled(arguments)
    except Exception:
        return f"-{token_hex(8)}"
    return f"-{hashlib.sha1(text.encode(errors='replace')).hexdigest()[:16]}"


def _name_of(method: Any, spider: Spider) -> str | None:
    """Return a spider's name for a callback. Scrapy's own search for it is slow, so comes last."""
    name = getattr(method, "__name__", "")
    if method is None or getattr(spider, name, None) == method:
        return name or None
    return str(Request("data:,", method).to_dict(spider=spider)["callback"])


def _own_attributes(request: Request) -> dict[str, Any]:
    """Return the attributes that a subclass adds to a request."""
    state: Any = object.__getstate__(request)
    in_dict, in_slots = state
    attributes = (in_dict or {}) | in_slots
    return {name: value for name, value in attributes.items() if name not in Request.__slots__}


def _as_subclass(plain: Request, kind: type[Request], attributes: dict[str, Any]) -> Request:
    """Rebuild a subclass's request without its `__init__`, whose arguments we can't know."""
    request = kind.__new__(kind)
    Request.__init__(request, **{name: getattr(plain, name) for name in Request.attributes})
    for name, value in attributes.items():
        setattr(request, name, value)
    return request


def _survives_json(value: object) -> bool:
    with suppress(TypeError):
        text = orjson.dumps(value, option=orjson.OPT_PASSTHROUGH_SUBCLASS)
        # By repr, since an enum's member can equal its value.
        return repr(orjson.loads(text)) == repr(value)
    return False


def _unstorable(request: Request, why: str) -> UnstorableRequest:
    return UnstorableRequest(f"The request {request} can't be stored in the job: {why}.")
