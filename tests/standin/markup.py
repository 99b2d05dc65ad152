"""Renders a README or another file much as GitHub does."""

import posixpath
import re
import shutil
import subprocess
from functools import lru_cache
from html import escape
from urllib.parse import urljoin

import cmarkgfm
import lxml.html
from cmarkgfm.cmark import Options
from lxml import etree
from lxml.html import builder

MARKDOWN = (".md", ".markdown", ".mdown", ".mkd")
_PANDOC_READERS = {".org": "org", ".adoc": "asciidoc", ".asciidoc": "asciidoc"}
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.I)
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@lru_cache(maxsize=20_000)
def render(source, path, blob_root=None):
    """Return the file as HTML. Relative links go under `blob_root`, or stay as written."""
    source = _NOT_XML.sub("", source)
    body = _to_html(source, posixpath.splitext(path)[1].lower())
    if body is None:
        return f'<div class="plain"><pre style="white-space: pre-wrap">{escape(source)}</pre></div>'
    parser = lxml.html.HTMLParser(huge_tree=True, remove_comments=True)
    article = lxml.html.document_fromstring(f"<body>{body}</body>", parser).body
    article.tag, article.tail = "article", None
    article.attrib.update({"class": "markdown-body entry-content container-lg", "itemprop": "text"})
    etree.strip_elements(article, "script", "style", with_tail=False)
    etree.strip_tags(article, "article", "main", "section")
    for element in article.iterdescendants(etree.Element):
        element.attrib.pop("class", None)
        if element.tag in ("p", "ul", "ol", "div"):
            element.set("dir", "auto")
    for image in article.xpath(".//img[@src][not(ancestor::a)]"):
        _wrap(image, builder.A(target="_blank", rel="noopener noreferrer", href=image.get("src")))
    for link in article.xpath(".//a[@href]"):
        _rewrite_link(link, path, blob_root)
    for image in article.xpath(".//img[@src]"):
        _proxy_image(image)
    for heading in list(article.iter("h1", "h2", "h3", "h4", "h5", "h6")):
        _add_permalink(heading)
    for table in list(article.iter("table")):
        _wrap(table, builder.E("markdown-accessiblity-table"))  # GitHub's spelling
    return lxml.html.tostring(article, encoding="unicode")


def _to_html(source, suffix):
    if suffix in MARKDOWN:
        options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
        return cmarkgfm.github_flavored_markdown_to_html(source, options=options)
    if suffix == ".rst":
        return _docutils(source)
    if suffix in _PANDOC_READERS and shutil.which("pandoc"):
        command = ["pandoc", "--sandbox", "--wrap=none", "-f", _PANDOC_READERS[suffix]]
        done = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
        # Older releases of pandoc can't read AsciiDoc.
        return done.stdout if done.returncode == 0 else None
    return None


def _docutils(source):
    from docutils.core import publish_parts  # slow to import, and seldom needed
    from docutils.writers.html4css1 import Writer

    settings = {
        "report_level": 5,
        "halt_level": 5,
        "file_insertion_enabled": False,
        "doctitle_xform": False,
        "syntax_highlight": "none",
    }
    return publish_parts(source, writer=Writer(), settings_overrides=settings)["body"]


def _wrap(element, wrapper):
    wrapper.tail, element.tail = element.tail, None
    element.getparent().replace(element, wrapper)
    wrapper.append(element)


def _rewrite_link(link, path, blob_root):
    href = link.get("href").strip()
    if _ABSOLUTE.match(href):
        if not href.startswith("https://github.com/"):
            link.set("rel", "nofollow")
    elif blob_root and href and not href.startswith("#"):
        folder = "" if href.startswith("/") else posixpath.dirname(path)
        link.set("href", urljoin(posixpath.join(blob_root, folder, ""), f"./{href.lstrip('/')}"))


def _proxy_image(image):
    source = image.get("src")
    if _ABSOLUTE.match(source) and not source.startswith("https://github.com/"):
        proxied = f"https://camo.githubusercontent.com/0/{source.encode().hex()}"
        image.attrib.update({"src": proxied, "data-canonical-src": source})
        if image.getparent().get("target") == "_blank" and image.getparent().get("href") == source:
            image.getparent().set("href", proxied)


def _add_permalink(heading):
    text = heading.text_content().strip()
    slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
    heading.attrib.update({"tabindex": "-1", "class": "heading-element", "dir": "auto"})
    wrapper = builder.DIV({"class": "markdown-heading", "dir": "auto"})
    _wrap(heading, wrapper)
    icon = builder.E("svg", {"class": "octicon octicon-link", "aria-hidden": "true"})
    anchor = {"id": f"user-content-{slug}", "class": "anchor", "aria-label": f"Permalink: {text}"}
    wrapper.append(builder.A(anchor, icon, href=f"#{slug}"))
