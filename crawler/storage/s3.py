"""Stores raw pages in an S3 bucket, through Scrapy's AWS_* settings."""

import base64
import hashlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from crawler.errors import BadUsage, StorageError, StorageUnavailable
from crawler.storage import Settings
from crawler.storage.database import chunked
from crawler.storage.raw import THREADS, RawPage, RawStore

UNREACHABLE = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)
# S3 answers these with a 400 when an upload stalls or breaks off.
INTERRUPTED = ("RequestTimeout", "IncompleteBody")
RIGHTS = "The key needs s3:ListBucket, s3:GetObject, s3:PutObject and s3:DeleteObject."


class S3Store(RawStore):
    """Keeps pages under a prefix of a bucket, on AWS or any server that speaks S3."""

    def __init__(self, url: str, gzipped: bool, settings: Settings) -> None:
        super().__init__(gzipped)
        self._url = url
        self._bucket, _, prefix = url.removeprefix("s3://").strip("/").partition("/")
        if not self._bucket:
            raise BadUsage("RAW_HTML_STORE names no bucket; write s3://BUCKET/PREFIX")
        self._prefix = f"{prefix}/" if prefix else ""
        self._threads = ThreadPoolExecutor(THREADS)
        try:
            self._client = boto3.client(
                "s3",
                aws_access_key_id=settings.get("AWS_ACCESS_KEY_ID"),
                aws_secret_access_key=settings.get("AWS_SECRET_ACCESS_KEY"),
                aws_session_token=settings.get("AWS_SESSION_TOKEN"),
                endpoint_url=settings.get("AWS_ENDPOINT_URL"),
                region_name=settings.get("AWS_REGION_NAME"),
                use_ssl=_switch_or_path(settings, "AWS_USE_SSL") is not False,
                verify=_switch_or_path(settings, "AWS_VERIFY"),
                config=Config(
                    connect_timeout=3,
                    read_timeout=10,
                    retries={"total_max_attempts": 2, "mode": "standard"},
                    # Not every S3 endpoint knows the newer checksums.
                    request_checksum_calculation="when_required",
                    response_checksum_validation="when_required",
                ),
            )
        except (ValueError, exceptions.BotoCoreError) as error:
            raise BadUsage(f"The AWS settings are wrong: {error}") from error
        self._client.meta.events.register("before-sign.s3.DeleteObjects", _add_content_md5)

    def check(self) -> None:
        with self._translated_errors():
            self._client.head_bucket(Bucket=self._bucket)

    def put(self, pages: Collection[RawPage]) -> None:
        with self._translated_errors():
            list(self._threads.map(self._upload, pages))

    def _upload(self, page: RawPage) -> None:
        self._client.put_object(
            Bucket=self._bucket,
            Key=self._prefix + self._names(page.sha256)[0],
            Body=self._content(page),
            ContentType="application/gzip" if self._gzipped else "text/html",
        )

    def missing(self, hashes: Collection[str]) -> set[str]:
        with self._translated_errors():
            answers = zip(hashes, self._threads.map(self._holds, hashes), strict=True)
            return {sha256 for sha256, is_held in answers if not is_held}

    def _holds(self, sha256: str) -> bool:
        for name in self._names(sha256):
            try:
                self._client.head_object(Bucket=self._bucket, Key=self._prefix + name)
                return True
            except exceptions.ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] != 404:
                    raise
        return False

    def delete(self, hashes: Collection[str]) -> None:
        objects = ({"Key": self._prefix + name} for each in hashes for name in self._names(each))
        with self._translated_errors():
            for chunk in chunked(objects):
                answer = self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": chunk})
                # Each object has its own result, inside a 200.
                for error in answer.get("Errors", ()):
                    message = f"Can't delete from {self._url}: {error.get('Message')}"
                    if error["Code"] == "AccessDenied":
                        raise StorageError(f"{message}. {RIGHTS}")
                    raise StorageUnavailable(message)

    def clear_partial(self, hashes: Collection[str]) -> None:
        """Do nothing, since an interrupted upload leaves nothing."""

    def _read(self, name: str) -> bytes | None:
        with self._translated_errors():
            try:
                found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            except self._client.exceptions.NoSuchKey:
                return None
            return bytes(found["Body"].read())

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.ClientError, exceptions.BotoCoreError) as error:
            answer = getattr(error, "response", None) or {}
            status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            passing = isinstance(error, UNREACHABLE) or status >= 500 or status in (408, 429)
            message = f"Can't use {self._url}: {error}"
            if passing or answer.get("Error", {}).get("Code") in INTERRUPTED:
                raise StorageUnavailable(message) from error
            raise StorageError(f"{message}. {RIGHTS}" if status == 403 else message) from error


def _add_content_md5(request: Any, **_: object) -> None:
    """Sign a request with an MD5, since many servers refuse the CRC32 that boto3 sends."""
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    del request.headers["Content-MD5"]  # A retry signs the same request again.
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()


def _switch_or_path(settings: Settings, name: str) -> bool | str | None:
    if settings.get(name) is None:
        return None
    try:
        return settings.getbool(name)
    except ValueError:
        return str(settings.get(name))
