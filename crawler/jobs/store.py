"""The catalog as the engine's `Store`: it is written just before each acknowledgement."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from crawler.catalog.samples import Sample, write_samples
from crawler.catalog.writer import CatalogWriter
from crawler.engine.frontier.membership import living_workers
from crawler.engine.frontier.rows import Ack
from crawler.engine.lease import Lease
from crawler.engine.store import Store
from crawler.jobs import finishing, restoring
from crawler.jobs.previous import stage_previous
from crawler.jobs.results import raw_pages_of, results_to_write
from crawler.jobs.staged import Recorded, delta_key, staged
from crawler.jobs.stats import JobStats, job_stats
from crawler.jobs.unlinked import remember_pages
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.storage.raw import RawStore


@dataclass(frozen=True)
class JobEntry:
    """How the catalog describes a job."""

    location: str
    spider: str
    arguments: dict[str, object]
    github_url: str | None


class CatalogStore(Store):
    """Raw pages first, then their records. Pipelines say whether they stage either."""

    def __init__(
        self, storage: Storage, raw: RawStore, entry: JobEntry, recorded: Recorded
    ) -> None:
        self._storage, self.raw, self._entry = storage, raw, entry
        self._catalog: Database | None = None
        self.recorded = recorded
        self.keeps_raw_pages = self.keeps_records = False
        self.samples: list[Sample] = []
        self._last_sample: Sample | None = None
        # The slots that seeds have redirected to, as the run starts.
        self.seed_slots: list[str] = []
        # Where the pass stands, once the run is over.
        self.stats: JobStats | None = None

    @property
    def catalog(self) -> Database:
        assert self._catalog
        return self._catalog

    def open(self, frontier: Database) -> None:
        self._frontier, entry = frontier, self._entry
        db = self._catalog = self._storage.catalog(verify=True)
        arguments = orjson.dumps(entry.arguments).decode()
        with db.transaction():
            db.execute("INSERT INTO meta VALUES ('id', ?) ON CONFLICT DO NOTHING", uuid.uuid4().hex)
            if entry.github_url:
                db.upsert("meta", "name", [{"name": "github_url", "value": entry.github_url}])
            job = {"location": entry.location, "spider": entry.spider, "arguments": arguments}
            db.upsert("jobs", "location", [job])
            self.id = db.value("SELECT value FROM meta WHERE name = 'id'")
        restoring.end_pass_if_restored(frontier, db, self.id)

    def new_pass(self, previous: int) -> int:
        query = "INSERT INTO passes (job, started_at) VALUES (?, ?) RETURNING id"
        job = self._frontier.value("SELECT digest FROM job WHERE catalog_id = ?", self.id)
        with self.catalog.transaction():
            if job:
                remember_pages(self._frontier, self.catalog, job)
            return int(self.catalog.value(query, self._entry.location, self.catalog.now()))

    def join(self, pass_id: int, worker: str) -> None:
        self._pass_id, self._job = pass_id, self._frontier.value("SELECT digest FROM job")
        self._writer = CatalogWriter(self.catalog, self.raw, self._owner(worker), pass_id)
        self._sweep_after_the_dead()
        query = "SELECT DISTINCT lane FROM urls WHERE depth = 0 AND barred = 0 AND found_on <> ''"
        self.seed_slots = [slot for (slot,) in self._frontier.rows(query)]

    def prepare(self, leases: Sequence[Lease]) -> None:
        raw = self.raw if self.keeps_raw_pages else None
        stage_previous(leases, self.catalog, raw, self._pass_id)
        query = "SELECT key, fetched_at FROM delta_keys WHERE key IN ({})"
        seen: dict[str | None, float] = dict(
            self._frontier.rows_in(query, filter(None, map(delta_key, leases)))
        )
        for lease in leases:
            staged(lease).delta_key_seen_at = seen.get(delta_key(lease))

    def commit(self, leases: Sequence[Lease], acks: list[Ack]) -> list[Ack]:
        acks, results = results_to_write(
            self.catalog, leases, acks, self._pass_id, expects_record=self.keeps_records
        )
        if results:
            count = self._writer.write(results, raw_pages_of(leases, results), self._job)
            restoring.note_commits(self._frontier, count)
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

    def _write_samples(self) -> None:
        count = len(self.samples)
        write_samples(self.catalog, self._pass_id, self.samples[:count])
        self._last_sample = self.samples[count - 1] if count else self._last_sample
        del self.samples[:count]

    def problem(self) -> str | None:
        return finishing.seed_problem(self._frontier)

    def finish_pass(self) -> None:
        with self._writer.batch() as batch:
            finishing.finish_pass(self._frontier, batch)

    def leave(self) -> None:
        self.stats = job_stats(self._frontier, self.catalog)
        if self._last_sample and self.stats:
            done, queued = self.stats.progress
            self.samples.append(self._last_sample._replace(done=done, queued=queued, pause=None))
            self._write_samples()
        self._sweep_after_the_dead()

    def close(self) -> None:
        if self._catalog:
            self._catalog.close()

    def _owner(self, worker: str) -> str:
        return f"{self._entry.location}#{worker}"

    def _sweep_after_the_dead(self) -> None:
        owners = self.catalog.rows("SELECT DISTINCT owner FROM loose_pages")
        alive = set(map(self._owner, living_workers(self._frontier)))
        for (owner,) in owners:
            if owner.startswith(self._owner("")) and owner not in alive:
                self._writer.sweep(owner)
