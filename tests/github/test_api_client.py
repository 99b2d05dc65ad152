import json

import pytest
from scrapy.settings import Settings

from crawler.github.api import BatchSize, FieldStatus, read_result
from crawler.middlewares.api import ApiClient


def test_the_api_is_asked_one_at_a_time_and_keeps_the_users_delay():
    slots = {"git.example": {"delay": 3, "concurrency": 8}}
    settings = Settings({"GITHUB_API_URL": "https://git.example:8443/api", "DOWNLOAD_SLOTS": slots})
    ApiClient(settings, "token", largest_batch=50, required=True)
    assert settings.getdict("DOWNLOAD_SLOTS")["git.example:8443"] == {"delay": 3, "concurrency": 1}


@pytest.mark.parametrize(
    ("node", "error", "status"),
    [
        ({"isPrivate": False}, None, FieldStatus.FOUND),
        ({"isPrivate": False}, {"type": "FORBIDDEN", "path": ["r0", "parent"]}, FieldStatus.FOUND),
        ({"nodes": [None]}, {"type": "FORBIDDEN", "path": ["r0", "nodes", 0]}, FieldStatus.FOUND),
        ({"isPrivate": True}, None, FieldStatus.MISSING),
        (None, {"type": "NOT_FOUND", "path": ["r0"]}, FieldStatus.MISSING),
        (None, {"type": "FORBIDDEN", "path": ["r0"], "message": "blocked"}, FieldStatus.BLOCKED),
        (None, {"type": "FORBIDDEN", "path": ["r0"]}, FieldStatus.FORBIDDEN),
        (None, {"type": "NOT_FOUND", "path": ["r1"]}, FieldStatus.UNANSWERED),
        ({"isPrivate": False}, {"path": ["r0", "root"]}, FieldStatus.UNANSWERED),
    ],
)
def test_each_field_has_its_own_status(node, error, status):
    body = json.dumps({"data": {"r0": node}, "errors": [error] if error else []})
    assert read_result(body.encode()).field(0).status is status


def test_a_batch_shrinks_by_half_at_most_and_grows_back_slowly():
    batch = BatchSize(50)
    sizes = []
    for asked, answered in [(50, 40), (40, 0), (1, 0), *[(20, 20)] * 10]:
        batch.update(asked=asked, answered=answered)
        sizes.append(batch.size)
    assert sizes == [40, *[20] * 11, 23]
