import pytest

from crawler.library.catalog import Catalog


@pytest.fixture
def catalog(storage, db, notes):
    with Catalog(storage.data_dir, storage.database_url, notify=notes.append) as opened:
        yield opened
