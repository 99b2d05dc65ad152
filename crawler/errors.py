"""The errors that a user can meet. Each message is one or two plain lines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

TOO_LARGE = "larger than DOWNLOAD_MAXSIZE"


class CrawlerError(Exception):
    """The base of our errors. A command prints the message and exits with `exit_code`."""

    exit_code = 1

    def __init__(
        self, *args: object, argument: str | None = None, suggestions: Sequence[str] = ()
    ) -> None:
        super().__init__(*args)
        # For a form: the keyword argument that was wrong, and values that may have been meant.
        self.argument = argument
        self.suggestions = list(suggestions)


class BadUsage(CrawlerError):
    """An argument, a setting or an input file is wrong."""

    exit_code = 2


class StorageError(CrawlerError):
    """A database or the raw-page store can't be used, and waiting won't help."""


class StorageUnavailable(StorageError):
    """A database or the raw-page store is out of reach or busy, and may come back."""


class UnstorableRequest(CrawlerError):
    """A request can't be written to the frontier, or can't be read back from it."""


class UnreadablePage(CrawlerError):
    """A page is not in a layout that we understand."""


class WrongPage(CrawlerError):
    """A page is understood, but is not the kind that was asked for."""


class LimitExceeded(CrawlerError):
    """A page is past one of the limits in `crawler.extract.limits`."""


class BrokenBody(CrawlerError):
    """A body is cut off or corrupt, so asking again may help."""


class ProcessingFailed(CrawlerError):
    """Work on a page raised, hung or killed its worker process."""


class PrivateAddress(CrawlerError):
    """A link or a redirect leads to a private address that the user did not name."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Around a late import of an optional dependency: says which extra to install."""
    try:
        yield
    except ImportError as error:
        raise CrawlerError(
            f"{feature} needs the {extra} extra ({error}). "
            f"In a checkout of awesome-crawler: pip install '.[{extra}]'"
        ) from error
