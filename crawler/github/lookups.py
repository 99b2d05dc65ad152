"""What to ask the API about a repository or a sub-page, and the raw page built from its results."""

import re
from dataclasses import dataclass
from html import escape
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from crawler.errors import LimitExceeded
from crawler.extract.lists.markup import parse_fragment, render_markdown, resolve_links
from crawler.extract.lists.readme import RenderedReadme
from crawler.extract.model import Repository
from crawler.github.api import quoted, repository_field
from crawler.github.facts import as_license
from crawler.github.pages import build_page, build_sub_page
from crawler.github.parts import dig
from crawler.urls.github import README_FOLDERS, README_NAMES

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mkdn", ".mdwn")
_PLAIN_TEXT = ("", ".txt")
_README_NAME = re.compile(r"readme(\.[a-z0-9]+)?", re.I)
_SYMLINK_MODE = 0o120000
_FOLDER_BY_ALIAS = dict(zip(("dotGithub", "root", "docs"), README_FOLDERS, strict=True))
# Files that are asked for with the facts, which spares most repositories a second query.
_GUESSED_READMES = (*README_NAMES, "README.rst")

_TEXT_FRAGMENT = "fragment text on Blob { text isTruncated }"
_GUESSED_FIELDS = "\n  ".join(
    f'guess{number}: object(expression: "HEAD:{name}") {{ ...text }}'
    for number, name in enumerate(_GUESSED_READMES)
)
_FACTS_FRAGMENTS = """
fragment listing on Tree { entries { name type mode } }
fragment facts on Repository {
  nameWithOwner databaseId isArchived description homepageUrl stargazerCount forkCount
  createdAt pushedAt primaryLanguage { name } licenseInfo { spdxId }
  parent { nameWithOwner isPrivate } defaultBranchRef { name }
  repositoryTopics(first: 20) { nodes { topic { name } } }
  dotGithub: object(expression: "HEAD:.github") { ...listing }
  root: object(expression: "HEAD:") { ...listing }
  docs: object(expression: "HEAD:docs") { ...listing }
  GUESSED
}""".replace("GUESSED", _GUESSED_FIELDS)


@dataclass(slots=True)
class Lookup:
    """What is known so far of a repository or a sub-page, which can take several requests."""

    repo: str
    facts: Repository | None = None
    # The file to read, as "REF/PATH". None at first, and for a repository with no README.
    file: str | None = None
    # The file's source, or if `is_rendered`, its HTML from the REST API.
    text: str | None = None
    is_rendered: bool = False
    needs_rest: bool = False
    # How often it was the first that a query left unanswered.
    times_first_unanswered: int = 0

    @property
    def ref(self) -> str:
        return (self.file or "").partition("/")[0]

    @property
    def path(self) -> str:
        return (self.file or "").partition("/")[2]

    @property
    def is_plain_text(self) -> bool:
        return PurePosixPath(self.path).suffix.lower() in _PLAIN_TEXT

    @property
    def is_markdown(self) -> bool:
        return self.path.lower().endswith(MARKDOWN_SUFFIXES)

    @property
    def is_complete(self) -> bool:
        return self.text is not None or (self.facts is not None and self.file is None)

    @property
    def breaks_queries(self) -> bool:
        return self.times_first_unanswered > 1

    def field(self) -> str:
        """Return the GraphQL field that asks for the facts, or for the file once it is known."""
        if not self.file:
            return repository_field(self.repo, "...facts")
        ref = f"ref: object(expression: {quoted(self.ref)}) {{ __typename }}"
        file = f"file: object(expression: {quoted(f'{self.ref}:{self.path}')}) {{ ...text }}"
        return repository_field(self.repo, f"{ref} {file}")

    def rest_path(self) -> str:
        """Return the path of the REST request for the file."""
        if self.facts:
            return f"repos/{self.repo}/readme"
        path = f"repos/{self.repo}/contents/{quote(self.path)}"
        return path if self.ref == "HEAD" else f"{path}?ref={quote(self.ref)}"

    def update(self, node: dict[str, Any]) -> None:
        """Take in the result of `field`."""
        if "databaseId" not in node:
            self._take_blob(node["file"])
            return
        self.facts = _read_facts(node)
        self.repo = self.facts.repo
        path, is_symlink = _preferred_readme(node)
        if not path:
            return
        branch = dig(node, "defaultBranchRef", "name") or "HEAD"
        # "REF/PATH" could not be split again if the branch's name held a slash.
        self.file = f"HEAD/{path}" if "/" in branch else f"{branch}/{path}"
        self.facts.readme_file = self.file
        if is_symlink:
            # Its text would be only its target's name.
            self.leave_rendering_to_github()
        elif path in _GUESSED_READMES:
            self._take_blob(node[f"guess{_GUESSED_READMES.index(path)}"])

    def _take_blob(self, blob: dict[str, Any] | None) -> None:
        if blob and blob.get("text") is not None and not blob["isTruncated"]:
            self.text = blob["text"]
        elif self.facts and not (self.is_plain_text or self.is_markdown):
            self.leave_rendering_to_github()
        else:
            self.needs_rest = True

    def leave_rendering_to_github(self) -> None:
        self.text = None
        self.needs_rest = True
        self.is_rendered = True


def fragments_for(lookups: list[Lookup]) -> str:
    """Return the fragments that these lookups' fields use. GraphQL refuses an unused one."""
    if all(lookup.file for lookup in lookups):
        return _TEXT_FRAGMENT
    return _TEXT_FRAGMENT + _FACTS_FRAGMENTS


def _read_facts(node: dict[str, Any]) -> Repository:
    parent = node["parent"]
    license_info = node["licenseInfo"]
    topics = node["repositoryTopics"]["nodes"] or ()
    return Repository(
        repo=node["nameWithOwner"],
        id=node["databaseId"],
        description=node["description"] or None,
        homepage=node["homepageUrl"] or None,
        stars=node["stargazerCount"],
        forks=node["forkCount"],
        topics=[each["topic"]["name"] for each in topics if each],
        language=dig(node, "primaryLanguage", "name"),
        license=as_license(license_info["spdxId"] or "Other") if license_info else None,
        archived=node["isArchived"],
        fork_of=parent["nameWithOwner"] if parent and not parent["isPrivate"] else None,
        created_at=node["createdAt"],
        pushed_at=node["pushedAt"],
    )


def _preferred_readme(node: dict[str, Any]) -> tuple[str | None, bool]:
    """Return the path of the README that GitHub would show, and whether it is a symbolic link."""
    for alias, folder in _FOLDER_BY_ALIAS.items():
        entries = dig(node, alias, "entries") or ()
        found = [e for e in entries if e["type"] == "blob" and _README_NAME.fullmatch(e["name"])]
        if found:
            best = min(found, key=_readme_rank)
            return folder + best["name"], best["mode"] == _SYMLINK_MODE
    return None, False


def _readme_rank(entry: dict[str, Any]) -> tuple[bool, bool, str]:
    suffix = PurePosixPath(entry["name"]).suffix.lower()
    return suffix not in MARKDOWN_SUFFIXES, suffix in _PLAIN_TEXT, entry["name"]


# Building the page, which a worker process does.


def page_for(lookup: Lookup) -> bytes | None:
    """Build the raw page. Returns None if GitHub must render the README, as it may be a list."""
    text = lookup.text
    if text is None or not lookup.file:
        return _page(lookup, "")
    if lookup.is_rendered:
        return _page(lookup, resolve_links(text, lookup.repo, lookup.file))
    if lookup.is_plain_text:
        return _page(lookup, f"<pre>{escape(text)}</pre>")
    if lookup.facts and not lookup.is_markdown:
        readme = _render_as_text(text)
        return None if _may_be_a_list(lookup.facts, text, readme) else _page(lookup, readme)
    readme = render_markdown(text, lookup.repo, lookup.file)
    if lookup.facts and not _may_be_a_list(lookup.facts, text, readme):
        return _page(lookup, readme)
    # What may be a list keeps its source too, as do sub-pages, for page processors.
    return _page(lookup, readme, markdown=text)


def _page(lookup: Lookup, readme: str, markdown: str | None = None) -> bytes:
    if lookup.facts:
        return build_page(lookup.facts, readme, markdown)
    return build_sub_page(readme, markdown)


_URL = r"https?://[^\s<>\"`|\[\]]+"
_LINK = re.compile(
    rf"`(?P<rst_text>[^`<>]{{1,200}})<(?P<rst_url>{_URL})>`__?"
    rf"|\[\[(?P<wiki_url>{_URL})(?:\]\[|\|)(?P<wiki_text>[^\[\]]{{1,200}})\]\]"
    rf"|(?P<url>{_URL}(?<![.,;:!?)'*_=~]))"
)
_RST_IMAGE_OR_RULE = re.compile(
    r"^(?:\.\. (?:\|.+\| )?image::.*(?:\n[ \t]+\S.*)*|[=~^*#+-]{3,}[ \t]*)$", re.MULTILINE
)
_AWESOME_BADGE = re.compile(r"awesome\.re/|sindresorhus/awesome", re.I)


def _render_as_text(source: str) -> str:
    """Render a format that only GitHub knows, such as reStructuredText, as text with links."""
    text = _RST_IMAGE_OR_RULE.sub("", source.removeprefix("\ufeff").replace("\r\n", "\n"))
    blocks = (block.strip() for block in re.split(r"\n\s*\n", text))
    return "".join(f"<p>{_with_links(block)}</p>\n" for block in blocks if block)


def _with_links(text: str) -> str:
    html = ""
    end = 0
    for link in _LINK.finditer(text):
        url = link["rst_url"] or link["wiki_url"] or link["url"]
        label = (link["rst_text"] or link["wiki_text"] or url).strip()
        html += f'{escape(text[end : link.start()])}<a href="{escape(url)}">{escape(label)}</a>'
        end = link.end()
    return html + escape(text[end:])


def _may_be_a_list(facts: Repository, source: str, readme: str) -> bool:
    if _AWESOME_BADGE.search(source):
        return True
    try:
        document = RenderedReadme(parse_fragment(readme), facts.repo, facts.readme_file or "", ())
    except LimitExceeded:
        return True
    return document.may_be_a_list(facts)
