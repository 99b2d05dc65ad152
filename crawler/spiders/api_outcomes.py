"""What the API's answers mean for each row that was asked for."""

import re
from typing import Any
from urllib.parse import unquote

from scrapy.http import Response

from crawler.engine.lease import Again, Lease
from crawler.github.api_queries import Lookup
from crawler.jobs.staged import staged
from crawler.scope.github import TOPICS
from crawler.storage.outcomes import Outcome

NOT_FOUND = "not found, or private"


def lookup_of(lease: Lease) -> Lookup:
    page = staged(lease)
    if not page.lookup:
        owner, name, *blob = lease.row.url.split("/", 3)
        page.lookup = Lookup(f"{owner}/{name}", file=unquote(blob[1]) if blob else None)
    return page.lookup


def take_in_node(lease: Lease, node: dict[str, Any] | None, errors: list[dict[str, Any]]) -> None:
    """Set a lease's outcome from its part of a query's answer. OK: its page can be built."""
    lookup = lookup_of(lease)
    # A parent that we may not see does not spoil the rest.
    error = next((each for each in errors if each["path"][1:2] != ["parent"]), {})
    kind, message = error.get("type"), str(error.get("message", "no answer"))
    if (node and node["isPrivate"]) or (not node and kind == "NOT_FOUND"):
        lease.set_outcome(Outcome.GONE, NOT_FOUND, 404)
    elif not node and re.search("blocked|disabled|DMCA", message, re.I):
        lease.set_outcome(Outcome.GONE, f"blocked: {message}", 451)
    elif kind == "FORBIDDEN":
        read_from_page(lease, message)
    elif not node or error or _lacks_its_files(node):
        lease.set_outcome(Again.RETRY, message)
    elif "file" not in node or node["file"] or lookup.facts:
        lookup.learn(node)
        lease.set_outcome(Outcome.OK)
        if not lookup.is_complete:
            ask_again(lease)
    elif node["ref"]:
        lease.set_outcome(Outcome.GONE, "no such file", 404)
    else:
        # Only the page knows what a branch was renamed to.
        read_from_page(lease, "no such branch")


def take_in_file(lease: Lease, response: Response) -> None:
    """The same, from a REST answer."""
    lookup, status = lookup_of(lease), response.status
    if status == 200:
        lookup.text = response.body.decode(errors="replace")
        lease.set_outcome(Outcome.OK)
    elif status == 404 and lookup.facts:
        lookup.file = lookup.facts.readme_file = None
        lease.set_outcome(Outcome.OK)
    elif status in (404, 451):
        lease.set_outcome(Outcome.GONE, f"HTTP {status}", status)
    elif status == 403 or 300 <= status < 400:
        read_from_page(lease, f"HTTP {status}")
    else:
        lease.set_outcome(
            Again.RETRY if status >= 500 else Outcome.FAILED, f"HTTP {status}", status
        )


def ask_again(lease: Lease) -> None:
    """For the rest of its lookup, in the next batch or by REST."""
    lease.fits_a_batch = not lookup_of(lease).needs_rest
    lease.set_outcome(Again.POSTPONED)


def read_from_page(lease: Lease, why: str) -> None:
    """Move the row to the slot that is never asked of the API."""
    lease.row = lease.row._replace(slot=TOPICS)
    lease.set_outcome(Again.CHANGED, f"to be read from its page, since the API says: {why}")


def _lacks_its_files(node: dict[str, Any]) -> bool:
    """A branch always has a root folder, so this node was cut short. It is not "no README"."""
    return bool(node.get("defaultBranchRef")) and not node["root"]
