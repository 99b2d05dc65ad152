"""Pages in the shape of github.com's, written from scratch."""

import json
import posixpath
import secrets
from html import escape

from tests.standin.markup import render

README_CUT = 512_000
HOME = "/<user-name>/<repo-name>"

ROBOTS = """\
# To crawl this site, please get in touch first. There is also an API.
User-agent: *
Disallow: /*/tree/
Disallow: /*/raw/
Disallow: /*/commits/
Disallow: /*/stargazers
Disallow: /*/download
Disallow: /*.git$
Disallow: /*tab=
Disallow: /search
"""

LIMIT_PAGE = """\
<!DOCTYPE html>
<html><head><title>Rate limit · GitHub</title></head>
<body><div class="container"><h1>Whoa there!</h1>
<p>You have asked for too much, too quickly. Rest a few minutes, then come back.</p>
</div></body></html>
"""


def home_page(repo):
    readme = None
    if repo.readme is not None:
        source = repo.readme.encode()[:README_CUT].decode(errors="ignore")
        readme = _render(repo, source, repo.readme_path)
    layouts = {"2026-11": _november_2026, "2026-08": _august_2026, "2022": _classic}
    body = layouts[repo.layout](repo, readme)
    about = f": {repo.description}" if repo.description else ""
    return _page(f"GitHub - {repo.name}{about}", body, _repo_meta(repo, HOME))


def blob_page(repo, ref, path, source):
    blob = {"richText": _render(repo, source, path, ref), "richTextTruncated": False}
    payload = {"codeViewBlobRoute": blob, "codeViewLayoutRoute": _layout_route(repo, path)}
    meta = _repo_meta(repo, f"{HOME}/blob/show")
    return _page(f"{repo.name}/{path} at {ref} · GitHub", _react_app(payload, ""), meta)


def topic_page(topic, repos, next_page):
    cards = "".join(
        f'<article class="border rounded color-shadow-small"><h3 class="f3">'
        f'<a href="/{repo.owner}" class="Link">{repo.owner}</a> / '
        f'<a href="/{repo.name}" class="Link text-bold">{repo.short_name}</a></h3>'
        f"{_counter('repo-stars-counter-star', repo.stars)}"
        f"<p>{escape(repo.description or '')}</p></article>"
        for repo in repos
    )
    more = (
        f'<form class="ajax-pagination-form" action="/topics/{topic}" method="get">'
        f'<input name="page" type="hidden" value="{next_page}"><button>Load more…</button></form>'
    )
    meta = {"route-pattern": "/topics/:topic_name(.:format)", "route-controller": "topics"}
    body = f"<h1>{topic}</h1>{cards}{more if next_page else ''}"
    return _page(f"{topic} · GitHub Topics · GitHub", body, meta)


def error_page(status):
    title = "Page not found" if status == 404 else "Repository unavailable"
    return _page(f"{title} · GitHub", f"<h1>{status}</h1><p>There is nothing here.</p>", {})


def _render(repo, source, path, ref=None):
    return render(source, path, f"/{repo.name}/blob/{ref or repo.branch}")


def _page(title, body, meta):
    meta = {"fetch-nonce": f"v2:{secrets.token_hex(16)}", **meta}
    tags = "\n".join(f'<meta name="{key}" content="{escape(str(meta[key]))}">' for key in meta)
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>
{tags}
</head><body class="logged-out">
<header><nav><a href="/features/copilot">Copilot</a> <a href="/topics">Topics</a>
<a href="https://github.com/outside/readme">Elsewhere</a></nav></header>
<main id="js-repo-pjax-container">{body}</main>
<footer><a href="https://github.com/site/terms">Terms</a></footer>
</body></html>"""


def _repo_meta(repo, location):
    facts = {
        "user_login": repo.owner,
        "repository_id": repo.id,
        "repository_nwo": repo.name,
        "repository_public": "true",
        "repository_is_fork": "true" if repo.fork_of else "false",
    }
    if repo.fork_of:
        facts["repository_parent_nwo"] = repo.fork_of
    dimensions = {f"octolytics-dimension-{key}": value for key, value in facts.items()}
    return {"analytics-location": location, **dimensions}


def _react_app(payload, rendered):
    data = json.dumps({"payload": payload}, ensure_ascii=False, separators=(",", ":"))
    data = data.replace("&", "\\u0026").replace("<", "\\u003c").replace(">", "\\u003e")
    return (
        '<react-partial><script type="application/json" data-target="react-partial.embeddedData">'
        '{"props":{"docsUrl":"/shortcuts"}}</script></react-partial>\n'
        '<react-app app-name="code-view">'
        f'<script type="application/json" data-target="react-app.embeddedData">{data}</script>\n'
        f'<div data-target="react-app.reactRoot">{rendered}</div></react-app>'
    )


def _layout_route(repo, path):
    facts = {
        "id": repo.id,
        "defaultBranch": repo.branch,
        "name": repo.short_name,
        "ownerLogin": repo.owner,
        "isFork": bool(repo.fork_of),
        "isEmpty": repo.empty,
        "createdAt": repo.created_at.replace("Z", ".000Z"),
        "public": True,
        "private": False,
    }
    return {"repo": facts, "path": path, "refInfo": {"name": repo.branch}}


def _november_2026(repo, readme):
    about = {
        "description": repo.description,
        "website": repo.homepage,
        "topics": [{"name": topic} for topic in repo.topics],
        "stargazerCount": repo.stars,
        "forksCount": repo.forks,
        "ownerLogin": repo.owner,
        "repoName": repo.short_name,
        "repo": {
            "isFork": bool(repo.fork_of),
            "isArchived": repo.archived,
            "license": repo.license_info,
        },
    }
    readme_file = {
        "displayName": posixpath.basename(repo.readme_path),
        "repoName": repo.short_name,
        "refName": repo.branch,
        "path": repo.readme_path,
        "preferredFileType": "readme",
        "tabName": "README",
        "richText": readme,
        "loaded": True,
        "timedOut": False,
    }
    overview = {"overviewFiles": [readme_file] if readme else [], "sidebarAboutData": about}
    payload = {
        "codeViewRepoRoute": {"path": "/", "refInfo": {"name": repo.branch}, "overview": overview},
        "codeViewLayoutRoute": _layout_route(repo, "/"),
        "sidebarAbout": about,
    }
    return _react_app(payload, readme or "")


def _august_2026(repo, readme):
    return _counters(repo) + _november_2026(repo, readme)


def _counter(element_id, count):
    short = f"{count / 1000:.1f}k" if count >= 1000 else count
    return f'<span id="{element_id}" title="{count:,}" class="Counter">{short}</span>'


def _counters(repo):
    forks = _counter("repo-network-counter", repo.forks)
    stars = _counter("repo-stars-counter-star", repo.stars)
    return f'<ul class="pagehead-actions"><li>Fork {forks}</li><li>Star {stars}</li></ul>'


def _classic(repo, readme):
    banner = (
        '<div class="flash flash-warn flash-full">'
        "This repository has been archived by the owner. It is now read-only.</div>"
    )
    box = (
        f'<div id="readme" class="Box" data-tagsearch-path="{repo.readme_path}">'
        f'<h2 class="Box-title"><a href="#readme">{repo.readme_path}</a></h2>'
        f'<div class="Box-body">{readme}</div></div>'
    )
    branch = (
        '<details id="branch-select-menu"><summary title="Switch branches or tags">'
        f"<span data-menu-button>{repo.branch}</span></summary></details>"
    )
    return (
        f"{banner if repo.archived else ''}{_counters(repo)}"
        f'<div class="Layout-main">{branch}{box if readme else ""}</div>'
        f'<div class="Layout-sidebar"><div class="BorderGrid">{_classic_sidebar(repo)}</div></div>'
    )


def _classic_sidebar(repo):
    about = ['<h2 class="mb-3 h4">About</h2>']
    if repo.description:
        about.append(f'<p class="f4 my-3">\n  {escape(repo.description)}\n</p>')
    if url := escape(repo.homepage or ""):
        about.append(
            '<div class="my-3"><svg class="octicon octicon-link"></svg>'
            f'<span><a role="link" class="text-bold" href="{url}">{url}</a></span></div>'
        )
    about += [f'<a class="topic-tag" href="/topics/{name}"> {name} </a>' for name in repo.topics]
    if repo.license:
        about.append(
            '<h3 class="sr-only">License</h3>'
            f'<div><a href="/{repo.name}/blob/{repo.branch}/LICENSE">'
            f'<svg class="octicon octicon-law"></svg> {escape(repo.license)} license </a></div>'
        )
    cells = ["".join(about)]
    if repo.language:
        cells.append(
            f'<h2 class="h4 mb-3">Languages</h2><ul><li><a href="/{repo.name}/search?l=x">'
            f'<span class="text-bold">{escape(repo.language)}</span> '
            "<span>100%</span></a></li></ul>"
        )
    row = '<div class="BorderGrid-row"><div class="BorderGrid-cell">{}</div></div>'
    return "".join(map(row.format, cells))
