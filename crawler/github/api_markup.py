"""A README in a format that only GitHub can render, read as text with links."""

import re
from html import escape

from crawler.extract.lists.anchors import Anchors
from crawler.extract.lists.markup import parse_fragment, text_of
from crawler.extract.lists.verdict import may_be_a_list, read_claim
from crawler.extract.model import Repository

_URL = r"https?://[^\s<>\"`|\[\]]+"
_LINK = re.compile(
    rf"`(?P<rst_text>[^`<>]{{1,200}})<(?P<rst_url>{_URL})>`__?"
    rf"|\[\[(?P<wiki_url>{_URL})(?:\]\[|\|)(?P<wiki_text>[^\[\]]{{1,200}})\]\]"
    rf"|(?P<url>{_URL}(?<![.,;:!?)'*_=~]))"
)
# reStructuredText's pictures, mostly badges, and the rules under its headings.
_TRIMMING = re.compile(
    r"^(?:\.\. (?:\|.+\| )?image::.*(?:\n[ \t]+\S.*)*|[=~^*#+-]{3,}[ \t]*)$", re.MULTILINE
)
_AWESOME_BADGE = re.compile(r"awesome\.re/|sindresorhus/awesome", re.I)


def render_as_text(source: str) -> str:
    text = _TRIMMING.sub("", source.removeprefix("\ufeff").replace("\r\n", "\n"))
    blocks = (block.strip() for block in re.split(r"\n\s*\n", text))
    return "".join(f"<p>{_linked(block)}</p>\n" for block in blocks if block)


def is_plainly_no_list(facts: Repository, source: str, as_text: str) -> bool:
    """By the first test that every README is put to. `as_text` is from `render_as_text`."""
    root = parse_fragment(as_text)
    anchors = Anchors(root, facts.repo, facts.readme_file or "", ())
    claim = read_claim(facts, root, text_of(root))
    return not _AWESOME_BADGE.search(source) and not may_be_a_list(
        claim, root, repos=len(anchors.targets()), links=len(anchors.outward)
    )


def _linked(text: str) -> str:
    parts, end = [], 0
    for link in _LINK.finditer(text):
        url = link["rst_url"] or link["wiki_url"] or link["url"]
        label = (link["rst_text"] or link["wiki_text"] or url).strip()
        parts += [escape(text[end : link.start()]), f'<a href="{escape(url)}">{escape(label)}</a>']
        end = link.end()
    return "".join(parts) + escape(text[end:])
