from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient

from crawler.storage import Storage
from crawler.web.serve.app import build_app
from crawler.web.serve.queries import Queries
from tests.web.sample import fill_sample


@pytest.fixture(scope="session")
def open_site():
    @contextmanager
    def open_site(storage):
        with (
            closing(Queries(storage)) as queries,
            TestClient(build_app(queries), base_url="http://localhost") as client,
        ):
            yield client

    return open_site


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    storage = Storage(tmp_path_factory.mktemp("sample"))
    fill_sample(storage)
    return storage


@pytest.fixture(scope="module")
def site(open_site, sample):
    with open_site(sample) as client:
        yield client
