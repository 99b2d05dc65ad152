"""What a page that did answer says: a repository's facts, and which anchors it has."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from crawler.audit.anchors import has_anchor, html_anchors, markdown_anchors
from crawler.audit.answers import Answer
from crawler.audit.checkout import is_markdown
from crawler.audit.list_pages import UNREADABLE
from crawler.errors import WrongPage
from crawler.extract.lists.markup import parse_page, select
from crawler.github import read_repository, readme_element
from crawler.github.keys import GITHUB
from crawler.storage.outcomes import Outcome
from crawler.text.encoding import decode_html
from crawler.urls.github import repo_name

_MAY_ADD_ANCHORS = "//script | //frame | //meta[translate(@http-equiv, 'REFSH', 'refsh')='refresh']"


def is_repo_home(url: str) -> bool:
    return url == f"{GITHUB}/{repo_name(url)}"


def is_html(content_type: str) -> bool:
    return bool(re.search(r"text/html|xhtml", content_type, re.IGNORECASE))


def read_page(answer: Answer, anchors: Sequence[str], body: bytes, content_type: str) -> None:
    """Add to `answer`."""
    if is_repo_home(answer.url):
        _read_home(answer, anchors, body)
    elif not anchors or not is_html(content_type):
        return
    elif not answer.url.startswith(f"{GITHUB}/"):
        with suppress(*UNREADABLE):
            root = parse_page(decode_html(body, content_type).encode(errors="replace")).root
            _look_for(anchors, html_anchors(root), answer)
            answer.anchors_are_certain = not select(root, _MAY_ADD_ANCHORS)
    # GitHub's other pages load their parts later.
    elif is_markdown(urlsplit(answer.url).path):
        with suppress(*UNREADABLE):
            article, _ = readme_element(body, is_sub_page=True)
            if article is not None:
                _look_for(anchors, markdown_anchors(article), answer)


def _read_home(answer: Answer, anchors: Sequence[str], body: bytes) -> None:
    try:
        facts = read_repository(body)
    except WrongPage:
        return
    except UNREADABLE as error:
        answer.outcome, answer.reason = Outcome.FAILED, str(error)
        return
    answer.repo, answer.archived, answer.pushed_at = facts.repo, facts.archived, facts.pushed_at
    if anchors and not facts.readme_truncated:
        with suppress(*UNREADABLE):
            article, _ = readme_element(body, is_sub_page=False)
            _look_for(anchors, set() if article is None else markdown_anchors(article), answer)


def _look_for(anchors: Sequence[str], present: set[str], answer: Answer) -> None:
    answer.missing_anchors = [anchor for anchor in anchors if not has_anchor(present, anchor)]
