import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from crawler.search.derived import refresh
from crawler.storage import Storage
from tests.catalog.filling import fill
from tests.harness import Project
from tests.services import Missing, PostgresServer, S3Server
from tests.standin import GitHub, Server


def _service(kind, *args):
    try:
        return kind(*args)
    except Missing as reason:
        pytest.skip(str(reason))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs every program that a test needs, so there only missing samples excuse a skip."""
    report = yield
    if report.skipped and os.environ.get("TESTS_MUST_RUN") and "shared" not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"must not skip here: {report.longrepr[2]}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow the tests that start a database or S3 server."""
    for item in items:
        if {"postgres", "s3"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def postgres():
    with _service(PostgresServer) as server:
        yield server


@pytest.fixture
def s3(tmp_path_factory):
    with _service(S3Server, tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database_url(request):
    """None for SQLite, then the URL of an empty PostgreSQL database."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def small_disk(tmp_path):
    """A real file system, and a function that sets its size."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield (
        folder,
        lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True),
    )
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def notes():
    """For what the code under test would print."""
    return []


@pytest.fixture
def github(cleanup):
    return cleanup.enter_context(GitHub())


@pytest.fixture
def new_server(cleanup):
    return lambda *args, **kwargs: cleanup.enter_context(Server(*args, **kwargs))


@pytest.fixture
def server(new_server):
    return new_server()


@pytest.fixture
def new_project(tmp_path, cleanup):
    def make(name, **settings):
        made = Project(tmp_path / name, **settings)
        cleanup.callback(made.close)
        return made

    return make


@pytest.fixture
def project(new_project):
    """On SQLite."""
    return new_project("project")


@pytest.fixture
def any_project(new_project, database_url):
    """On each database in turn."""
    return new_project("project", DATABASE_URL=database_url)


@pytest.fixture
def storage(tmp_path, database_url):
    return Storage(tmp_path / "data", database_url or None)


@pytest.fixture
def db(storage):
    with storage.catalog() as catalog:
        yield catalog


@pytest.fixture
def add(storage, db):
    """Write results as a crawl does, and bring the index up to date."""

    def add(*results, **options):
        fill(storage, *results, **options)
        refresh(db)

    return add
