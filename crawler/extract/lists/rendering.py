"""Render a README as GitHub does."""

import posixpath
import re
from html import escape, unescape
from urllib.parse import quote

_HREF = re.compile(r"""(<a\s(?:[^<>]*?\s)??href\s*=\s*)("[^"]*"|'[^']*'|[^\s"'<>]+)""", re.I)
_NOT_RELATIVE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|#|\Z")
# GitHub shows this as a table. As Markdown, it would be a rule and a heading.
# What holds a Markdown link is not YAML but text between two rules.
_FRONT_MATTER = re.compile(
    r"---[ \t]*\r?\n[\w-]+:(?:(?!\]\().)*?\n---[ \t]*(?=\r?\n|\Z)", re.DOTALL
)


def render_markdown(source: str, repo: str, file: str) -> str:
    """The HTML of the Markdown file at `file`, which is "REF/PATH"."""
    return resolve_links(markdown_to_html(source), repo, file)


def markdown_to_html(source: str) -> str:
    """The HTML, with relative links left as they were written."""
    # Only the API source renders, so the other runs don't pay for the import.
    from cmarkgfm import Options, github_flavored_markdown_to_html

    source = source.removeprefix("\ufeff").replace("\0", "").encode(errors="replace").decode()
    if front_matter := _FRONT_MATTER.match(source):
        source = source[front_matter.end() :]
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return str(github_flavored_markdown_to_html(source, options))


def resolve_links(readme_html: str, repo: str, file: str) -> str:
    """Rewrite relative links to /OWNER/NAME/blob/REF/PATH, and leave all else as it is."""

    def resolve(link: re.Match[str]) -> str:
        href = unescape(link[2].strip("\"'")).strip()
        if _NOT_RELATIVE.match(href):
            return link[0]
        return f'{link[1]}"{escape(blob_path(href, repo, file))}"'

    return _HREF.sub(resolve, readme_html)


def blob_path(href: str, repo: str, file: str) -> str:
    """Where a relative link in `file` leads. A leading slash means the repository's root."""
    if href.startswith(f"/{repo}/"):
        return href
    folder = file.partition("/")[0] if href.startswith("/") else posixpath.dirname(file)
    return f"/{repo}/blob/{quote(folder, errors='replace')}/{href.lstrip('/').removeprefix('./')}"
