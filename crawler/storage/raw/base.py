"""What every raw-page store offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple

from crawler.errors import BrokenBody, UnreadablePage
from crawler.text.inflate import inflate


class RawPage(NamedTuple):
    """A page to be stored."""

    sha256: str
    gzipped: bytes


class StoredPage(NamedTuple):
    """A page as its file holds it."""

    name: str
    content: bytes

    @property
    def is_gzipped(self) -> bool:
        return self.name.endswith(".gz")

    def html(self) -> bytes:
        try:
            return inflate(self.content, 0)[0] if self.is_gzipped else self.content
        except BrokenBody as error:
            raise self.damaged() from error

    def damaged(self) -> UnreadablePage:
        return UnreadablePage(f"raw page {self.name} is damaged")


class RawStore(ABC):
    """Pages by the hash of their HTML."""

    def __init__(self, gzipped: bool) -> None:
        self._gzipped = gzipped

    def get(self, sha256: str) -> bytes:
        """A page's HTML."""
        return self.get_as_stored(sha256).html()

    def get_as_stored(self, sha256: str) -> StoredPage:
        """A page, whichever way RAW_HTML_GZIP was set when it was stored."""
        for name in self._names(sha256):
            if (content := self._read(name)) is not None:
                return StoredPage(name, content)
        raise UnreadablePage(f"raw page {self._names(sha256)[0]} is missing")

    def _names(self, sha256: str) -> tuple[str, str]:
        """The name that a page is written under, then the other that it may have."""
        plain = f"{sha256[:2]}/{sha256}.html"
        return (f"{plain}.gz", plain) if self._gzipped else (plain, f"{plain}.gz")

    def _content(self, page: RawPage) -> bytes:
        return page.gzipped if self._gzipped else inflate(page.gzipped, 0)[0]

    @abstractmethod
    def check(self) -> None:
        """Raise `StorageError` if pages could not be stored."""

    @abstractmethod
    def put(self, pages: Collection[RawPage]) -> None:
        """Store pages. Each appears whole or not at all, and is durable on return."""

    @abstractmethod
    def missing(self, hashes: Collection[str]) -> set[str]:
        """Those of the pages that are stored under neither name."""

    @abstractmethod
    def delete(self, hashes: Collection[str]) -> None:
        """Remove pages, where they exist."""

    @abstractmethod
    def clear_partial(self, hashes: Collection[str]) -> None:
        """Remove what an interrupted `put` of these pages left."""

    @abstractmethod
    def _read(self, name: str) -> bytes | None: ...
