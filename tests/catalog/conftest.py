import pytest

from crawler.catalog.derived import refresh
from crawler.storage import Storage
from tests.catalog.filling import fill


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
