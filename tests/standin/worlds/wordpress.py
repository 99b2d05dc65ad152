"""A cooking blog in WordPress's shape, traps included."""

import gzip
import json
import re
import zlib
from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from tests.standin.server import Reply, html

PAGE_SIZE = 10
_FLAVOURS = ("Lemon", "Smoky", "Ginger", "Garlic", "Maple", "Herbed", "Spiced")
_DISHES = ("soup", "risotto", "noodles", "flatbread", "salad", "tart", "stew", "dumplings", "pie")
_AUTHORS = ("kitchen", "guest-cook", "pantry")
_CALENDAR = re.compile(r"/calendar/\?month=(\d+)-(\d\d)")


class Post(NamedTuple):
    number: int
    title: str
    path: str
    day: date
    archives: tuple[str, ...]


def blog(server, posts):
    """Fill a started server with a blog of that many posts, and return their paths.

    Every 25th post, starting with the 5th, is linked from the sitemap only. The endless calendar
    and unknown queries are served by `server.answer`, which this replaces.
    """
    everything = [_post(number) for number in range(1, posts + 1)]
    listed = [post for post in everything if post.number % 25 != 5]
    archives = defaultdict(list, {"/": []})
    for post in reversed(listed):
        for archive in ("/", *post.archives):
            archives[archive].append(post)
    previous = dict(zip(listed[1:], listed, strict=False))
    for post in everything:
        _add_post(server, post, previous.get(post))
    for archive, members in archives.items():
        _add_archive(server, archive, members)
    for path in ("/about/", "/bootcamp/", "/feedback/"):
        _add_page(server, path, path.strip("/").title(), "<p>From our kitchen to yours.</p>")
    _add_machinery(server)
    _add_sitemaps(server, everything)
    server.answer = lambda visit: _dynamic(server, visit.path)
    return [post.path for post in everything]


def _post(number):
    flavour, dish = _FLAVOURS[number % len(_FLAVOURS)], _DISHES[number % len(_DISHES)]
    day = date(2015, 1, 1) + timedelta(days=3 * number % 3600)
    month = f"/{day:%Y/%m}/"
    archives = (month, f"/tag/{dish}/", f"/author/{_AUTHORS[number % len(_AUTHORS)]}/")
    path = f"{month}{flavour.lower()}-{dish}-{number}/"
    return Post(number, f"{flavour} {dish} no. {number}", path, day, archives)


def _links(*hrefs):
    return " ".join(f'<a href="{href.replace("&", "&amp;")}">link</a>' for href in hrefs)


def _add_page(server, path, title, content, head=""):
    menu = _links(
        "/", "/about/", "/bootcamp/", "/feedback/", f"/calendar/?month={date.today():%Y-%m}"
    )
    footer = _links("/feed/", "/comments/feed/", "/wp-admin/", "/wp-json/", "/xmlrpc.php?rsd")
    body = (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{title}</title>{head}'
        '<link rel="stylesheet" href="/wp-content/themes/pantry/style.css"></head>'
        f"<body><nav>{menu}</nav><main><h1>{title}</h1>{content}</main><footer>{footer}"
        f"{_links(f'/wp-login.php?redirect_to={path}')}</footer></body></html>"
    )
    server.pages[path] = Reply(body, headers={"ETag": f'"{zlib.crc32(body.encode())}"'}, gzip=True)
    if path != "/":
        server.pages[path.rstrip("/")] = Reply.redirect(server.url + path)


def _add_post(server, post, previous):
    recipe = {
        "@type": "Recipe",
        "name": post.title,
        "datePublished": post.day.isoformat(),
        "recipeIngredient": [f"{post.number} g of salt", "1 onion"],
    }
    graph = {"@context": "https://schema.org", "@graph": [{"@type": "WebPage"}, recipe]}
    photo = f"/wp-content/uploads/{post.day:%Y/%m}/dish-{post.number}.jpg"
    links = _links(
        *post.archives,
        photo,
        f"/?p={post.number}",
        f"{post.path}#comments",
        f"{post.path}feed/",
        f"{post.path}?replytocom={post.number}#respond",
        f"{post.path}?share=facebook",
        f"{post.path}?share=email",
        f"/wp-json/wp/v2/posts/{post.number}",
    )
    if previous:
        links += _links(previous.path, f"{previous.path}?utm_source=related&utm_medium=post")
    head = f'<script type="application/ld+json">{json.dumps(graph)}</script>'
    _add_page(server, post.path, post.title, f"<p>How to cook {post.title}.</p>{links}", head)
    server.pages[f"/?p={post.number}"] = Reply.redirect(server.url + post.path)
    server.pages[photo] = Reply(b"\xff\xd8\xff" + bytes(500), content_type="image/jpeg")


def _add_archive(server, root, posts):
    starts = range(0, len(posts) or 1, PAGE_SIZE)
    paths = [root] + [f"{root}page/{number}/" for number in range(2, len(starts) + 1)]
    for index, start in enumerate(starts):
        shown = posts[start : start + PAGE_SIZE]
        content = "".join(f'<h2><a href="{post.path}">{post.title}</a></h2>' for post in shown)
        content += _links(*paths[max(index - 1, 0) : index + 2], f"{root}feed/")
        _add_page(server, paths[index], f"The Pantry: {paths[index]}", content)


def _add_machinery(server):
    server.pages |= {
        "/wp-admin/": Reply.redirect("/wp-login.php", 302),
        "/wp-login.php": html(title="Log in"),
        "/xmlrpc.php": Reply("POST only", status=405, content_type="text/plain"),
        "/wp-content/themes/pantry/style.css": Reply("body {}", content_type="text/css"),
    }


def _add_sitemaps(server, posts):
    def xml(root, tag, entries):
        rows = "".join(
            f"<{tag}><loc>{server.url}{path}</loc><lastmod>{day}</lastmod></{tag}>"
            for path, day in entries
        )
        namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
        return f'<?xml version="1.0"?><{root} xmlns="{namespace}">{rows}</{root}>'.encode()

    entries = [(post.path, post.day) for post in posts]
    newest = max((post.day for post in posts), default=date(2015, 1, 1))
    parts = [("/sitemap-1.xml", newest), ("/sitemap-2.xml.gz", newest)]
    robots = f"User-agent: *\nDisallow: /wp-admin/\n\nSitemap: {server.url}/sitemap.xml\n"
    gzipped = gzip.compress(xml("urlset", "url", entries[1::2]), mtime=0)
    server.pages |= {
        "/robots.txt": Reply(robots, content_type="text/plain"),
        "/sitemap.xml": Reply(xml("sitemapindex", "sitemap", parts), content_type="text/xml"),
        "/sitemap-1.xml": Reply(xml("urlset", "url", entries[::2]), content_type="text/xml"),
        "/sitemap-2.xml.gz": Reply(gzipped, content_type="application/gzip"),
    }


def _dynamic(server, path):
    if match := _CALENDAR.fullmatch(path):
        month = int(match[1]) * 12 + int(match[2]) - 1
        beside = [f"/calendar/?month={m // 12}-{m % 12 + 1:02}" for m in (month - 1, month + 1)]
        return html(*beside, title=f"Classes in {match[1]}-{match[2]}")
    if path.endswith("/feed/"):
        return Reply('<rss version="2.0"><channel/></rss>', content_type="application/rss+xml")
    if path.startswith("/wp-json/"):
        return Reply("{}", content_type="application/json")
    # WordPress ignores parameters that it doesn't know.
    return server.pages.get(path.partition("?")[0], Reply(html(title="Not found"), status=404))
