"""`search=QUERY`: reads GitHub's search as a seed that links to every repository it matches.

Each page of results is a row of the frontier, named by its address on GitHub. A query that matches
more than GitHub will give leads to narrower ones. A row's `data` is a `_Progress` until the row is
done, and then its share of the `SearchTotals`.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlencode, urlsplit

from scrapy import Request
from scrapy.http import Response

from crawler.catalog.results import Kind, Outlink
from crawler.catalog.stats import SearchTotals
from crawler.engine.failures import TemporaryFailure
from crawler.engine.lease import Lease, LeaseOutcome, leases_of
from crawler.github import search
from crawler.github.api import FieldStatus
from crawler.middlewares.api import ApiClient
from crawler.spiders.codec import OUTLINK, ignore_failure
from crawler.storage.outcomes import Outcome
from crawler.terminal import say
from crawler.text import counted
from crawler.text.times import spoken_duration
from crawler.urls.github import GITHUB

if TYPE_CHECKING:
    from crawler.spiders.base import CatalogSpider

# A query of 50 repositories has been measured at 4.5 s, and a rest follows it.
SECONDS_A_QUERY = 6


@dataclass
class _Progress:
    """How far the pages before a row have got through their query's results."""

    page: int = 1
    cursor: str | None = None
    # The highest count that GitHub has given for the query.
    count: int = 0
    # The ids of the repositories that have arrived, and how many had when this reading began.
    ids: list[int] = field(default_factory=list)
    ids_before_reading: int = 0

    def after(self, page: search.ResultPage) -> "_Progress":
        """Return the progress once this page has been read."""
        ids = sorted({*self.ids, *page.ids})
        # A page is an offset, so a match is skipped if it moves ahead while the pages are read.
        # They are then read again from the start, for as long as that finds more.
        starts_over = not self.cursor
        return _Progress(
            page=self.page + 1,
            cursor=page.next_cursor if page.next_cursor != self.cursor else None,
            count=max(self.count, page.count),
            ids=ids,
            ids_before_reading=len(self.ids) if starts_over else self.ids_before_reading,
        )

    @property
    def has_more(self) -> bool:
        """Whether to ask for the next page, or for the first one again."""
        if len(self.ids) >= min(self.count, search.MAX_RESULTS):
            # The first reading goes to its end, in case there are more than were counted.
            return bool(self.cursor) and not self.ids_before_reading
        return bool(self.cursor) or len(self.ids) > self.ids_before_reading


class ApiSearch:
    """The requests and the callback by which a spider reads a search."""

    def __init__(
        self, spider: "CatalogSpider", client: ApiClient, query: str, *, reads_by_api: bool
    ) -> None:
        self._spider = spider
        self._client = client
        self._query = query
        self._reads_by_api = reads_by_api

    def start_request(self) -> Request:
        outlink = _link_to(self._query, _Progress())
        return Request(outlink.url, meta={OUTLINK: outlink, "verbatim_url": True})

    def request_for(self, lease: Lease) -> Request:
        row = lease.row
        # A page that timed out is tried again with fewer results.
        size = max(search.PAGE_SIZE // 2**row.attempts, 10)
        cursor = _Progress(**row.data or {}).cursor
        return self._client.query(
            [search.search_field(_query_of(row.url), size, cursor)],
            callback=self._parse,
            errback=ignore_failure,
            meta={"depth": row.depth},
        )

    def _parse(self, response: Response) -> Iterator[Any]:
        (lease,) = leases_of(response.request)
        (result,) = self._client.results(response)
        if result.status is not FieldStatus.FOUND:
            raise TemporaryFailure(result.message)
        page = search.read_result_page(result.node)
        query = _query_of(lease.row.url)
        progress = _Progress(**lease.row.data or {})
        totals = SearchTotals()
        if not lease.row.found_on:
            totals.counted = page.count
            self._announce(page.count)

        parts = search.split(query, page)
        if parts:
            outlinks = [_link_to(part, _Progress()) for part in parts]
            # If it grew too large while it was read, its parts will count those again.
            totals.arrived = -len(progress.ids)
            reason = f"{page.count:,} matches, split into {len(parts)} searches"
        else:
            outlinks = [Outlink(f"{GITHUB}/{name}") for name in page.public_names]
            following = progress.after(page)
            totals.arrived = len(following.ids) - len(progress.ids)
            reason = f"{len(following.ids):,} of {following.count:,} matches have arrived"
            if following.has_more:
                outlinks.append(_link_to(query, following))
            else:
                totals.missing = max(following.count - len(following.ids), 0)
        yield from self._spider.requests_for(lease, outlinks, is_list=True)
        done = lease.row._replace(data=asdict(totals))
        yield LeaseOutcome(Outcome.OK, reason, row=done, counts_as_page=False)

    def _announce(self, count: int) -> None:
        """Say how many repositories match, and about how long they will take."""
        if not count:
            return
        settings = self._spider.settings
        delay = settings.getfloat("DOWNLOAD_DELAY")
        query_seconds = max(SECONDS_A_QUERY, delay)
        seconds = math.ceil(count / search.PAGE_SIZE) * query_seconds
        if self._reads_by_api:
            seconds += math.ceil(count / self._client.batch.size) * query_seconds
        else:
            seconds += count * delay
        line = (
            f"GitHub counts {counted(count, 'repository', 'repositories')} for {self._query},"
            f" which will take about {spoken_duration(seconds)}."
        )
        if settings.getint("DEPTH_LIMIT") != 1:
            line += " What they link to comes on top, unless you add -s DEPTH_LIMIT=1."
        say(settings, line)


def _link_to(query: str, progress: _Progress) -> Outlink:
    parameters = {"q": query, "type": "repositories", "p": progress.page}
    return Outlink(
        f"{GITHUB}/search?{urlencode(parameters)}", Kind.SEARCH, step=0, data=asdict(progress)
    )


def _query_of(url: str) -> str:
    return parse_qs(urlsplit(url).query)["q"][0]
