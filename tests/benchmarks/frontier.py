"""Frontier operations a second, on SQLite and on a local PostgreSQL, with durable commits."""

import tempfile
import time
from pathlib import Path

from crawler.engine.frontier import Ack, NewRow, Queue
from crawler.engine.politeness.hosts import Hosts, ThrottleSettings
from crawler.storage import Storage
from crawler.storage.database import chunked
from tests.services import PostgresServer

QUEUED = 200_000
WORKED = 20_000
TURNS = 2000
BATCH = 100


def per_second(count, work):
    started = time.monotonic()
    work()
    return f"{count / (time.monotonic() - started):,.0f}"


def measure(storage):
    with storage.frontier("job") as db, storage.hosts() as host_table:
        queue = Queue(db, "worker", 0)
        names = [f"owner-{n * 7919 % 50_000}/project-{n}" for n in range(QUEUED)]

        def add(names):
            for chunk in chunked(names, 1000):
                with db.transaction():
                    queue.add(NewRow(name, name, "repo", "repos", 1, "a/list") for name in chunk)

        def lease_and_acknowledge():
            for _ in range(WORKED // BATCH):
                with db.transaction(exclusive=False):
                    rows = queue.lease("repos", BATCH, None, db.now())
                assert len(rows) == BATCH
                with db.transaction():
                    queue.acknowledge([Ack(row, "done", "ok") for row in rows], db.now())

        def take_turns():
            hosts = Hosts(host_table, ThrottleSettings(1e-6, 60, 0, 1, True), "worker")
            host = hosts.get("host")
            for _ in range(TURNS):
                assert hosts.sync(host, take=True)
                hosts.release(host)
                hosts.sync(host)

        print(f"{db.dialect}, a second:")
        print(f"  {per_second(QUEUED, lambda: add(names))} new URLs added")
        print(f"  {per_second(WORKED, lambda: add(names[:WORKED]))} known URLs met again")
        print(f"  {per_second(WORKED, lease_and_acknowledge)} leased and acknowledged")
        print(f"  {per_second(TURNS, take_turns)} turns at a host")
        size = "SELECT pg_total_relation_size('urls')"
        if db.dialect == "sqlite":
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        print(f"  and {db.value(size) / QUEUED:.0f} bytes a URL")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as postgres:
        measure(Storage(Path(folder)))
        measure(Storage(Path(folder), postgres.new_database()))
