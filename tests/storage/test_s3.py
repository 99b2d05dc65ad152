"""Answers that S3 servers give and SeaweedFS does not."""

import base64
import gzip
import hashlib

import pytest
from scrapy.settings import Settings

from crawler.errors import StorageError, StorageUnavailable
from crawler.storage.raw import RawPage, open_raw_store
from tests.standin import Reply

pytest.importorskip("boto3")
PAGE = RawPage("ab" * 32, gzip.compress(b"<title>A page</title>"))
PATH = f"/bucket/ab/{PAGE.sha256}.html.gz"


def refusal(status, code):
    body = f"<Error><Code>{code}</Code><Message>No</Message></Error>"
    return Reply(body, status=status, content_type="application/xml")


@pytest.fixture
def store(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    settings = {
        "RAW_HTML_STORE": "s3://bucket",
        "AWS_ENDPOINT_URL": server.url,
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": "secret-of-the-test-bucket",
        "AWS_REGION_NAME": "us-east-1",
    }
    return open_raw_store(Settings(settings))


def test_each_try_at_a_delete_has_one_signed_content_md5(server, store):
    server.script("/bucket?delete", refusal(503, "SlowDown"), Reply("<DeleteResult/>"))
    store.delete([PAGE.sha256])
    assert len(server.log) == 2
    for visit in server.log:
        digest = base64.b64encode(hashlib.md5(visit.body).digest()).decode()
        assert PAGE.sha256.encode() in visit.body
        assert visit.headers.getall("Content-MD5") == [digest]
        assert "content-md5" in visit.headers["Authorization"]


@pytest.mark.parametrize(
    ("status", "code", "kind", "words"),
    [
        (400, "RequestTimeout", StorageUnavailable, "RequestTimeout"),
        (400, "InvalidBucketName", StorageError, "InvalidBucketName"),
        (403, "AccessDenied", StorageError, "s3:PutObject"),
    ],
)
def test_only_a_passing_refusal_is_waited_out(server, store, status, code, kind, words):
    server.pages[PATH] = refusal(status, code)
    with pytest.raises(StorageError, match=words) as raised:
        store.put([PAGE])
    assert raised.type is kind


def test_a_page_is_missing_only_if_both_its_names_are_not_found(server, store):
    server.pages[PATH.removesuffix(".gz")] = ""
    assert store.missing([PAGE.sha256, "cd" * 32]) == {"cd" * 32}
    server.pages[PATH] = refusal(403, "AccessDenied")
    with pytest.raises(StorageError, match="s3:ListBucket"):
        store.missing([PAGE.sha256])
