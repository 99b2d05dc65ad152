"""Changes as a Markdown digest: by day, then by list."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from crawler.changes.record import ChangeRecord, by_day_and_list, detail_of, section_of, subject_of
from crawler.text import clean
from crawler.urls import normalize_url

# With what GitHub adds to Markdown: @mentions, #issues, $maths$ and the colon of a bare URL.
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#@$]|:(?=//)")


def markdown_digest(records: Iterable[ChangeRecord], *, title: str) -> str:
    days = by_day_and_list(records)
    blocks = [f"# {_escaped(title)}"]
    for day, groups in days.items():
        blocks.append(f"## {day}")
        for group, changes in groups.items():
            blocks += [f"### {_escaped(group)}", "\n".join(map(_item, changes))]
    return "\n\n".join(blocks if days else [*blocks, "Nothing changed."]) + "\n"


def _item(record: ChangeRecord) -> str:
    name = _escaped(subject_of(record))
    if url := normalize_url(record.url):
        name = f"[{name}]({quote(url, safe='%/:?#@!$&*+,;=')})"
    line = f"- **{record.change.capitalize()}** {name}"
    # The heading has named the list already.
    aside = section_of(record) if record.list else detail_of(record)
    line += f" ({_escaped(aside)})" if aside else ""
    return f"{line}: {_escaped(record.description)}" if record.description else line


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", clean(text))
