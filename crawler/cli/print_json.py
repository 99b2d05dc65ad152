"""What `--json` prints."""

from collections.abc import Iterable
from typing import Any

from crawler.storage.output import Target


def print_json(rows: Iterable[dict[str, Any]]) -> None:
    from crawler.export.formats import write_json_lines

    with Target(None).open() as out:
        write_json_lines((), rows, out)
