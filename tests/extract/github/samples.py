"""Made-up pages in GitHub's shape, and the real ones where they are at hand."""

import json
from pathlib import Path

import pytest

from crawler.extract.model import Repository
from crawler.github import build_page, read_repository, render_markdown

GH = "https://github.com"
REPO = "me/awesome-things"
FILE = "main/README.md"
LIST_BADGE = "![Awesome](https://awesome.re/badge.svg)"
SHARED = Path(__file__).resolve().parents[4] / "shared"


def shared_index(folder, wanted):
    """Test parameters from an index of real files, or one skipped case."""
    index = SHARED / folder / "index.json"
    if not index.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"no ../shared/{folder}"))]
    items = json.loads(index.read_text(encoding="utf-8"))
    return [
        pytest.param(item, id=item["repo"] if folder == "readmes" else item["file"])
        for item in items
        if wanted(item)
    ]


def render(markdown, repo=REPO):
    return render_markdown(markdown.replace("GH/", f"{GH}/"), repo, FILE)


def read_markdown(markdown, repo=REPO, **facts):
    facts = Repository(repo, 1, readme_file=FILE, **facts)
    return read_repository(build_page(facts, render(markdown, repo)))


def article(readme):
    return f'<article class="markdown-body entry-content">{readme}</article>'


def page(body, payload=None, location="/&lt;user-name&gt;/&lt;repo-name&gt;"):
    data = json.dumps({"payload": payload}).replace("<", "\\u003c")
    script = f'<script data-target="react-app.embeddedData">{data}</script>' if payload else ""
    return (
        f'<html><head><meta name="analytics-location" content="{location}">'
        f'<meta name="octolytics-dimension-repository_nwo" content="{REPO}">'
        '<meta name="octolytics-dimension-repository_id" content="7">'
        '<meta name="octolytics-dimension-repository_parent_nwo" content="ann/things">'
        f"</head><body>{script}{body}</body></html>"
    ).encode()


def json_page(readme, body="", about=None, **file):
    """The newest layout: no counters, and everything in the embedded JSON."""
    entry = {"preferredFileType": "readme", "refName": "main", "path": "README.md"}
    files = [] if readme is None else [entry | {"richText": article(readme)} | file]
    overview = {"overviewFiles": files, "sidebarAboutData": about or {"stargazerCount": 5}}
    return page(body, {"codeViewRepoRoute": {"overview": overview}})


def sidebar_page(readme):
    """The layout of 2022, with counters above the README and a sidebar after it."""
    return page(
        '<span id="repo-network-counter" title="3">3</span>'
        '<span id="repo-stars-counter-star" title="1,200">1.2k</span>'
        + ("" if readme is None else f'<div id="readme">{article(readme)}</div>')
        + '<div><h2>About</h2><p class="f4">Things.</p><a href="/me/x/stargazers">1.2k</a></div>'
    )
