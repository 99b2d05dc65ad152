import json
import time

import pytest

from crawler.catalog.results import Kind
from crawler.catalog.staged import staged
from crawler.catalog.visits import Visit
from crawler.engine.signals import leases_received
from crawler.middlewares.delta import DeltaMiddleware
from crawler.parsing.parse import RENDERED
from crawler.storage.outcomes import Outcome
from tests.components import Bench

DAY = 86400
ETAG = {"etag": '"1"'}


def asks(bench, depth=2, days=1, headers=None, link=None, **visit):
    """How a page that was visited `days` ago is asked for: not at all, if changed, or in full."""
    visit = {"outcome": Outcome.OK, "pass_id": 1, "headers": json.dumps(headers or {})} | visit
    previous = Visit(
        key="",
        kind=Kind.PAGE,
        reason=None,
        depth=depth,
        found_on=None,
        checked_at=time.time() - days * DAY,
        **visit,
    )
    delta = bench.build(DeltaMiddleware)
    lease = bench.lease("/a", depth, previous, **link or {})
    bench.crawler.signals.send_catch_log(leases_received, leases=[lease])
    lease.needs_download = bench.spider.codec.needs_download(lease)
    request = bench.request(lease)
    if delta.process_request(request):
        return "not"
    return "if changed" if "If-None-Match" in request.headers else "in full"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ({}, "not"),
        ({"days": 8}, "in full"),
        ({"days": -1}, "in full"),
        ({"depth": 1}, "in full"),
        ({"is_list": 1}, "in full"),
        ({"outcome": Outcome.FAILED}, "in full"),
        ({"outcome": Outcome.GONE}, "not"),
        ({"headers": ETAG}, "if changed"),
        ({"headers": ETAG, "depth": 0}, "in full"),
        ({"headers": ETAG, "depth": 0, "pass_id": 2}, "not"),
        ({"headers": ETAG, "days": 30, "link": {"lastmod": "2020-01-01"}}, "not"),
        ({"lastmod": "2020-01-01", "link": {"lastmod": "2020-01-02"}}, "in full"),
        ({"link": {"data": {"deltafetch_enabled": False}}}, "in full"),
        ({"link": {"data": {"deltafetch_key": "new"}}}, "in full"),
    ],
)
def test_how_a_known_page_is_asked_for(tmp_path, page, expected):
    assert asks(Bench(tmp_path), **page) == expected


@pytest.mark.parametrize(
    "option", [{"DELTAFETCH_RESET": True}, {"DELTAFETCH_ENABLED": False}, {"deltafetch_reset": "1"}]
)
def test_a_reset_fetches_each_page_but_only_once_a_pass(tmp_path, option):
    assert asks(Bench(tmp_path, **option), headers=ETAG) == "in full"
    assert asks(Bench(tmp_path, **option), pass_id=2) == "not"


@pytest.mark.parametrize(
    ("render", "page", "expected"),
    [
        ("auto", {"headers": {RENDERED: "no"}}, "not"),
        ("auto", {"headers": {RENDERED: "yes"}}, "in full"),
        ("auto", {"headers": ETAG}, "in full"),
        ("always", {"headers": {RENDERED: "no"}}, "in full"),
        ("always", {"headers": {RENDERED: "yes"}, "link": {"lastmod": "2020-01-01"}}, "not"),
    ],
)
def test_scripts_may_have_changed_a_rendered_page(tmp_path, render, page, expected):
    bench = Bench(tmp_path)
    bench.spider.job_arguments["render"] = render
    assert asks(bench, **page) == expected


def test_a_304_reuses_the_last_visit_only_if_it_was_asked_for(tmp_path):
    bench = Bench(tmp_path)
    delta = bench.build(DeltaMiddleware)
    lease = bench.lease("/a", previous=Visit("", Kind.PAGE, Outcome.OK, None, 1, None, 0))
    response = bench.response(lease, status=304)
    delta.process_response(response.request, response)
    assert not staged(lease).reuses_previous
    response.request.headers["If-None-Match"] = '"1"'
    delta.process_response(response.request, response)
    assert staged(lease).reuses_previous
