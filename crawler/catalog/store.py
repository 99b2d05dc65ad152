"""The catalog as the engine's `Store`: it is written just before each acknowledgement."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

import orjson

from crawler.catalog import passes
from crawler.catalog.documents import note_documents
from crawler.catalog.jobs import RESTORED
from crawler.catalog.losses import is_unconfirmed, is_unconfirmed_target, read_held, screen
from crawler.catalog.progress import Sample, write_samples
from crawler.catalog.prune import pages_outside
from crawler.catalog.results import VIA, FetchResult, HoldState, Kind, Note, moved
from crawler.catalog.staged import DELTA_KEY, Staged, children_it_had_before, delta_key, staged
from crawler.catalog.stats import JobStats, job_stats
from crawler.catalog.visits import Visit, count_outdated_extras, read_visits, updated_visit
from crawler.catalog.writer import CatalogWriter
from crawler.engine.committer import Store
from crawler.engine.frontier import REQUEST, Ack, State
from crawler.engine.lease import Lease
from crawler.engine.passes import living_workers
from crawler.extract.model import DocumentRules
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawPage, RawStore

DROPPED = "dropped by an item pipeline"
UNCONFIRMED_TARGET = "reached only by an unconfirmed redirect"
# A start request is for the spider to make again, and so is one with a callback or meta of its own.
REACHED = """
    SELECT key, depth, found_on, data FROM urls
    WHERE kind = 'page' AND outcome = 'ok' AND depth > 0 AND request IS NULL
"""


@dataclass(frozen=True)
class JobEntry:
    """How the catalog describes a job."""

    location: str
    spider: str
    arguments: dict[str, object]
    github_url: str | None


class CatalogStore(Store):
    """Writes raw pages first, and then their records."""

    def __init__(
        self,
        storage: Storage,
        raw: RawStore,
        entry: JobEntry,
        *,
        document_rules: DocumentRules,
        keeps_raw_pages: bool,
        keeps_records: bool,
        confirm_loss_after: float,
        processors: dict[str, str],
    ) -> None:
        self._storage = storage
        self.raw = raw
        self._entry = entry
        self._document_rules = document_rules
        self._has_ended_pass = False
        # Whether the pipelines that stage them are on.
        self._keeps_raw_pages = keeps_raw_pages
        self._keeps_records = keeps_records
        self._confirm_loss_after = confirm_loss_after
        self._processors = processors
        self._catalog: Database | None = None
        self.samples: list[Sample] = []
        self._last_sample: Sample | None = None
        # The slots that seeds have redirected to, as the run starts.
        self.seed_slots: list[str] = []
        # How many pages have been compared with their last versions, and of how many.
        self.compared: tuple[int, int] | None = None
        # Where the pass stands, once the run is over.
        self.stats: JobStats | None = None

    @property
    def catalog(self) -> Database:
        assert self._catalog
        return self._catalog

    def open(self, frontier: Database) -> None:
        self._frontier = frontier
        self._catalog = self._storage.catalog(verify=True)
        db = self._catalog
        entry = self._entry
        arguments = orjson.dumps(entry.arguments).decode()
        with db.transaction():
            db.execute("INSERT INTO meta VALUES ('id', ?) ON CONFLICT DO NOTHING", uuid.uuid4().hex)
            if entry.github_url:
                db.upsert("meta", "name", [{"name": "github_url", "value": entry.github_url}])
            job = {"location": entry.location, "spider": entry.spider, "arguments": arguments}
            db.upsert("jobs", "location", [job])
            self.id = db.value("SELECT value FROM meta WHERE name = 'id'")
        passes.end_pass_if_restored(frontier, db, self.id)

    def new_pass(self, previous: int) -> int:
        query = "SELECT digest FROM job WHERE catalog_id IN (?, ?)"
        job = self._frontier.value(query, self.id, RESTORED)
        query = "INSERT INTO passes (job, started_at) VALUES (?, ?) RETURNING id"
        with self.catalog.transaction():
            if job:
                _remember_pages(self._frontier, self.catalog, job)
            return int(self.catalog.value(query, self._entry.location, self.catalog.now()))

    def join(self, pass_id: int, worker: str) -> None:
        self._pass_id = pass_id
        self._job = self._frontier.value("SELECT digest FROM job")
        self._writer = CatalogWriter(self.catalog, self.raw, self._owner(worker), pass_id)
        self._delete_orphan_pages()
        query = "SELECT DISTINCT lane FROM urls WHERE depth = 0 AND barred = 0 AND found_on <> ''"
        self.seed_slots = [slot for (slot,) in self._frontier.rows(query)]

    def prepare(self, leases: Sequence[Lease]) -> None:
        """Give each lease its last visit, and the time when its `deltafetch_key` was seen."""
        visits = read_visits(self.catalog, [lease.row.key for lease in leases])
        to_fetch = _without_raw_page(visits, self.raw) if self._keeps_raw_pages else set()
        for key, held in read_held(self.catalog, visits).items():
            if held.pass_id != self._pass_id:
                to_fetch.add(key)
            elif held.state == HoldState.WAITING:
                # It is back to have its links followed, and those are the new answer's.
                visits[key] = updated_visit(visits[key], held.result(), 0, self._pass_id)
        query = "SELECT key, fetched_at FROM delta_keys WHERE key IN ({})"
        delta_keys = filter(None, map(delta_key, leases))
        seen_at: dict[str | None, float] = dict(self._frontier.rows_in(query, delta_keys))
        for lease in leases:
            lease.staged = Staged(
                previous=visits.get(lease.row.key),
                delta_key_seen_at=seen_at.get(delta_key(lease)),
                must_fetch=lease.row.key in to_fetch,
            )

    def commit(self, leases: Sequence[Lease], acks: list[Ack]) -> list[Ack]:
        acks, results = self._results_to_write(leases, acks)
        if results:
            count = self._writer.write(results, _raw_pages_of(leases, results), self._job)
            passes.note_commits(self._frontier, count)
        delta_keys = {
            delta_key(lease)
            for lease, ack in zip(leases, acks, strict=True)
            if ack.outcome == Outcome.OK and lease.needs_download and delta_key(lease)
        }
        self._write_samples()
        if delta_keys:
            now = self._frontier.now()
            seen = [{"key": key, "fetched_at": now} for key in delta_keys]
            self._frontier.upsert("delta_keys", "key", seen)
        return acks

    def _results_to_write(
        self, leases: Sequence[Lease], acks: Sequence[Ack]
    ) -> tuple[list[Ack], list[FetchResult]]:
        """Return the acknowledgements, amended where the catalog knows better, and the results."""
        amended = dict(zip(leases, acks, strict=True))
        results = []
        for lease, ack in amended.items():
            if ack.state is not State.DONE:
                continue
            ack, own = _results_of(lease, ack, self._pass_id, expects_record=self._keeps_records)
            if any(is_unconfirmed_target(self.catalog, result) for result in own):
                ack = ack._replace(outcome=Outcome.SKIPPED, reason=UNCONFIRMED_TARGET, children=())
            else:
                results += [(lease, result) for result in own]
            amended[lease] = ack
        unscreened = [result for _, result in results]
        screened = screen(self.catalog, unscreened, self._pass_id, self._confirm_loss_after)
        for (lease, _), result in zip(results, screened, strict=True):
            amended[lease] = _amended(lease, amended[lease], result)
        return list(amended.values()), screened

    def _write_samples(self) -> None:
        # A copy, since the crawl's own thread may add one meanwhile.
        samples = list(self.samples)
        if samples:
            write_samples(self.catalog, self._pass_id, samples)
            self._last_sample = samples[-1]
            del self.samples[: len(samples)]

    def problem(self) -> str | None:
        return passes.search_problem(self._frontier) or passes.seed_problem(self._frontier)

    def finish_pass(self) -> None:
        with self._writer.batch() as batch:
            passes.finish_pass(self._frontier, batch)
        self._has_ended_pass = True

    def leave(self) -> None:
        # Here, since it may take long, and `finish_pass` runs with the frontier locked.
        if self._has_ended_pass:
            note_documents(
                self._writer, self.catalog, self.raw, self._document_rules, self._set_compared
            )
        self.stats = job_stats(self._frontier, self.catalog)
        if self.stats and self.stats.finished:
            self.stats.outdated_extras = count_outdated_extras(self.catalog, self._processors)
            if self.stats.is_of_a_site:
                location = self._entry.location
                self.stats.outside = pages_outside(self._storage, self.catalog, location)
        if self._last_sample and self.stats:
            done, queued = self.stats.progress
            self.samples.append(self._last_sample._replace(done=done, queued=queued, pause=None))
            self._write_samples()
        self._delete_orphan_pages()

    def close(self) -> None:
        if self._catalog:
            self._catalog.close()

    def _set_compared(self, done: int, total: int) -> None:
        self.compared = (done, total)

    def _owner(self, worker: str) -> str:
        return f"{self._entry.location}#{worker}"

    def _delete_orphan_pages(self) -> None:
        """Delete the raw pages that this job's dead workers wrote without their records."""
        owners = self.catalog.rows("SELECT DISTINCT owner FROM loose_pages")
        alive = set(map(self._owner, living_workers(self._frontier)))
        for (owner,) in owners:
            if owner.startswith(self._owner("")) and owner not in alive:
                self._writer.sweep(owner)


def _without_raw_page(visits: dict[str, Visit], raw: RawStore) -> set[str]:
    """Return the keys of the visits whose raw page is missing."""
    hashes = {
        key: visit.html_sha256
        for key, visit in visits.items()
        if visit.html_sha256 and visit.outcome == Outcome.OK
    }
    missing = raw.missing(set(hashes.values()))
    return {key for key, sha256 in hashes.items() if sha256 in missing}


def _raw_pages_of(leases: Sequence[Lease], results: Sequence[FetchResult]) -> list[RawPage]:
    """Return the staged raw pages that the results name, held results included."""
    answers = ((result.hold and result.hold.result) or result for result in results)
    named = {answer.content.html_sha256 for answer in answers if answer.content}
    pages = (staged(lease).raw for lease in leases)
    return list({page.sha256: page for page in pages if page and page.sha256 in named}.values())


def _results_of(
    lease: Lease, ack: Ack, pass_id: int, *, expects_record: bool
) -> tuple[Ack, list[FetchResult]]:
    """Return a lease's acknowledgement, and its result. A renamed repository has two."""
    page = staged(lease)
    previous = page.previous
    row = page.as_page or ack.row
    if row.kind in (REQUEST, Kind.SEARCH):
        return ack, []
    result = FetchResult(row.key, Kind(row.kind), row.depth, row.found_on, row.data, row.lastmod)
    result.status = lease.status or page.status
    if ack.outcome == Outcome.OK and not page.content:
        if previous and page.reuses_previous and not lease.needs_download:
            reason = previous.reason if previous.pass_id == pass_id else Note.REUSED
            return ack._replace(outcome=previous.outcome, reason=reason), [result]
        if page.parsed and expects_record:
            ack = ack._replace(outcome=Outcome.SKIPPED, reason=DROPPED)
            # With a status, this would count as the server's saying that there is no page.
            result.status = None
        elif not page.reuses_previous:
            # Nothing of it is stored, so there must be no visit for a later crawl to reuse.
            return ack, []
    content = page.content
    if content and not page.raw:
        content = replace(content, html_sha256=None)
    result.outcome = Outcome(str(ack.outcome))
    result.reason = ack.reason
    result.content = content
    result.new_name = page.new_name
    if page.new_name and content and content.record:
        # Served under its old name. The new name's row will find this visit and reuse it.
        old = moved(result, page.new_name, content.fetched_at)
        result.key = page.new_name.lower()
        result.new_name = None
        new_key = lease.children[0].key if lease.children else None
        return ack._replace(outcome=old.outcome, reason=old.reason, moved_to=new_key), [old, result]
    return ack, [result]


def _amended(lease: Lease, ack: Ack, written: FetchResult) -> Ack:
    """Return a row's acknowledgement, once it is known whether its result is held back."""
    page = staged(lease)
    previous = page.previous
    if written.key != (page.as_page or ack.row).key:
        return ack
    if is_unconfirmed(written):
        ack = ack._replace(outcome=written.outcome, reason=written.reason, moved_to=None)
        # Where a bad answer leads, such as to a login page, is no part of the site.
        ack = ack._replace(children=children_it_had_before(lease))
    is_unread = not written.content or written.content.outlinks is None
    had_links = previous and previous.leads and not page.reuses_previous and not page.as_page
    if ack.outcome == Outcome.FAILED and is_unread and had_links:
        # Back once more, to follow the links that it had when it last worked.
        ack = ack._replace(state=State.QUEUED)
    return ack


def _remember_pages(frontier: Database, catalog: Database, job: str) -> None:
    """Note the pages of a pass, before the next one empties the frontier.

    Not those that the spider gave a `deltafetch_key`, nor a temporary redirect's target.
    """
    rows = (
        (job, key, depth, found_on)
        for key, depth, found_on, data in frontier.stream(REACHED)
        if {DELTA_KEY, VIA}.isdisjoint(orjson.loads(data or "{}"))
    )
    catalog.execute_values(
        "INSERT INTO job_pages VALUES {} ON CONFLICT (job, key) DO UPDATE"
        " SET depth = excluded.depth, found_on = excluded.found_on"
        " WHERE job_pages.depth <> excluded.depth OR job_pages.found_on <> excluded.found_on",
        rows,
    )
