import pytest
from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.signals import request_scheduled

from crawler.catalog.results import Kind, Outlink
from crawler.engine.signals import leases_received
from crawler.middlewares.filters import FilterMiddleware
from crawler.middlewares.scope import ScopeMiddleware
from crawler.spiders.awesome_lists import AwesomeListsSpider
from crawler.spiders.codec import OUTLINK
from crawler.spiders.scope import BLOCKED, OFFSITE
from tests.components import SITE, Bench

ELSEWHERE = "http://other.example/"


def screened(bench, *leases):
    returned = bench.crawler.signals.send_catch_log(leases_received, leases=leases)
    return [(each.lease.row.url, each.reason) for _, outcomes in returned for each in outcomes]


def test_a_link_is_one_deeper_than_its_page_and_a_redirect_is_not(tmp_path):
    bench = Bench(tmp_path)
    scope = bench.build(ScopeMiddleware)
    page = bench.response(bench.lease("/", depth=3))
    redirect = Request(SITE, meta={OUTLINK: Outlink(SITE, step=0)})
    assert scope.get_processed_request(Request(SITE), page).meta["depth"] == 4
    assert scope.get_processed_request(redirect, page).meta["depth"] == 3
    assert scope.get_processed_request(Request(SITE), None).meta["depth"] == 0


@pytest.mark.parametrize(
    ("options", "blocked", "skipped"),
    [
        ({}, [], OFFSITE),
        ({"dont_filter": True}, [], None),
        ({"meta": {"allow_offsite": True}}, [], None),
        ({"meta": {OUTLINK: Outlink(ELSEWHERE, Kind.SITEMAP)}}, [], None),
        ({"dont_filter": True}, ["other.example"], BLOCKED),
    ],
)
def test_what_may_leave_the_site(tmp_path, options, blocked, skipped):
    bench = Bench(tmp_path, BLOCKED_DOMAINS=blocked)
    page = bench.response(bench.lease("/"))
    passed = bench.build(ScopeMiddleware).get_processed_request(Request(ELSEWHERE, **options), page)
    assert (passed is None, bench.skipped().get(ELSEWHERE)) == (bool(skipped), skipped)


def test_an_ordinary_requests_redirect_stays_on_the_site(tmp_path):
    bench = Bench(tmp_path)
    scope = bench.build(ScopeMiddleware)
    redirect = Request(ELSEWHERE, meta={"redirect_times": 1})
    ((receiver, failure),) = bench.crawler.signals.send_catch_log(
        request_scheduled, request=redirect, dont_log=IgnoreRequest
    )
    assert receiver.__self__ is scope and str(failure.value) == OFFSITE


def test_a_host_that_was_blocked_since_is_skipped_when_leased(tmp_path):
    bench = Bench(tmp_path, BLOCKED_DOMAINS=["other.example"])
    _scope = bench.build(ScopeMiddleware)
    assert screened(bench, bench.lease("/a"), bench.lease(ELSEWHERE)) == [(ELSEWHERE, BLOCKED)]


def leave_the_site(url):
    return ELSEWHERE if url.endswith("/away") else None


def test_filters_rewrite_and_reject_links_but_reject_no_seed(tmp_path):
    bench = Bench(tmp_path, exclude="private", filters=leave_the_site)
    filters = bench.build(FilterMiddleware)
    scope = bench.build(ScopeMiddleware)
    bench.crawler.get_spider_middleware = lambda kind: scope
    page = bench.response(bench.lease("/"))
    links = ["/a#top", "/b?utm_source=x", "/private", "/away"]
    passed = [filters.get_processed_request(Request(SITE + link), page) for link in links]
    assert [each and each.url for each in passed] == [f"{SITE}/a", f"{SITE}/b", None, None]
    assert bench.skipped() == {
        "/b?utm_source=x": "drop_tracking: rewritten",
        "/private": "exclude: matches private",
        "/away": "leave_the_site: rewritten",
        ELSEWHERE: OFFSITE,
    }
    assert filters.get_processed_request(Request(f"{SITE}/private"), None)
    queued = bench.lease("/private"), bench.lease("/private-seed", depth=0)
    assert screened(bench, *queued) == [(f"{SITE}/private", "exclude: matches private")]


def finish(bench, lease, requests):
    codec = bench.spider.codec
    lease.children = [codec.encode(request, lease.row) for request in requests]
    codec.finished(lease)


def test_a_sites_link_is_a_request_again_only_from_a_shallower_page(tmp_path):
    bench = Bench(tmp_path)
    links = [Outlink(f"{SITE}/about")]

    def requests_from(depth):
        lease = bench.lease(f"/at-{depth}", depth)
        requests = list(bench.spider.requests_for(lease, links, False))
        finish(bench, lease, requests)
        return len(requests)

    assert [requests_from(depth) for depth in (2, 2, 3, 1)] == [1, 0, 0, 1]


def test_every_link_to_a_repository_counts_within_the_depth_limit(tmp_path):
    bench = Bench(tmp_path, AwesomeListsSpider, seeds="ann/awesome")
    links = [Outlink("https://github.com/bo/jar")]

    def requests_from(depth):
        lease = bench.lease("https://github.com/cy/list", depth)
        requests = list(bench.spider.requests_for(lease, links, True))
        finish(bench, lease, requests)
        return len(requests)

    assert [requests_from(depth) for depth in (2, 2, 1, 1, 2)] == [1, 0, 1, 1, 0]


def test_a_lists_outside_link_is_recorded_with_no_request_under_scrapyd_too(tmp_path):
    bench = Bench(tmp_path, AwesomeListsSpider, seeds="ann/awesome", _job="scrapyd's id")
    lease = bench.lease("https://github.com/ann/awesome")
    assert not list(bench.spider.requests_for(lease, [Outlink(ELSEWHERE, Kind.OTHER)], True))
    assert bench.skipped() == {ELSEWHERE: "not a repository"}
