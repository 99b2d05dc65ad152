"""Score the documents of real manuals, beside trafilatura's.

python -m tests.benchmarks.manuals FOLDER [MANUAL ...] [--pages N] [--peer] [--misses]

The manuals are downloaded into FOLDER: Debian's packages, and npm's docs built by VitePress.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import lxml.html
import trafilatura
from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from turbohtml import Text, parse
from w3lib.encoding import html_to_unicode

from crawler.catalog.documents import SAMPLE_PAGES
from crawler.extract.document import read_document
from crawler.extract.frame import learn_frame
from crawler.extract.model import DocumentRules


class Manual(NamedTuple):
    """Where a manual is, and CSS selectors for what is true of its pages. Model-labelled."""

    package: str | None
    folder: str
    title: str
    navigation: str
    code: str = "pre:not(pre *)"
    # Within a block of code, what is not code.
    not_code: str = "button"


MANUALS = {
    "postgresql": Manual(
        "postgresql-doc-15", "doc/postgresql-doc-15/html", "h1, h2", ".navheader, .navfooter"
    ),
    "node": Manual(
        "nodejs-doc",
        "doc/nodejs/api",
        "#apicontent h2",
        "#column2, header, #toc",
        code="pre > code",
    ),
    "sqlite": Manual(
        "sqlite3-doc",
        "doc/sqlite3",
        ".fancy_title, h1, h2:not(a > *)",
        "body > .nosearch:has(.mainmenu), .fancy_toc",
    ),
    "eigen": Manual(
        "libeigen3-doc",
        "doc/libeigen3-dev/html",
        ".headertitle .title",
        "body > div:first-child, #top, #nav-path, .header .summary, .ingroups, .ttc",
        code="div.fragment, pre",
        not_code=".lineno, .ttc",
    ),
    "git": Manual("git-doc", "doc/git-doc", "h1", "#footer"),
    "javadoc": Manual(
        "libcommons-lang3-java-doc",
        "doc/libcommons-lang3-java/api/org",
        "h1",
        "header, footer, noscript",
    ),
    "vitepress": Manual(
        None,
        "vitepress/.vitepress/dist",
        "main h1",
        "header, aside, footer, .aside, .VPLocalNav, .VPSkipLink, .lang, .line-numbers-wrapper",
    ),
    "python": Manual(
        "python3.11-doc",
        "doc/python3.11/html",
        ".body h1",
        ".mobile-nav, .related, .sphinxsidebar, .footer",
    ),
    "apache": Manual(
        "apache2-doc",
        "doc/apache2-doc/manual/en",
        "h1",
        "#page-header, #path, .up, .toplang, .bottomlang, #footer",
    ),
    "glib": Manual(
        "libglib2.0-doc",
        "gtk-doc/html/gobject",
        "h1, h2",
        "table.navigation, .footer, .listing_lines",
        code="pre:not(.listing_lines *)",
    ),
    "mkdocs": Manual(
        "mkdocs-doc", "doc/mkdocs/html", "[role=main] h1", ".navbar, footer, .modal, .col-md-3"
    ),
    "erlang": Manual("erlang-doc", "doc/erlang-doc/lib", "#content h1", ".topbar, aside, .footer"),
    "haddock": Manual(
        "libghc-aeson-doc",
        "doc/libghc-aeson-doc/html",
        "#module-header .caption",
        "#package-header, #table-of-contents, #footer",
    ),
    "rustdoc": Manual(
        "cargo-doc", "doc/cargo/doc", "main h1", "nav, .out-of-band, pre[class*=line-numbers]"
    ),
    "gap": Manual(
        "gap-doc",
        "gap/doc/ref",
        "h1, h3",
        "[class^=chlink], #mathjaxlink, .ChapSects, .foot",
    ),
    "yard": Manual(
        "yard-doc", "doc/yard/doc", "#content h1", ".nav_wrap, #header, #footer, pre.lines"
    ),
    "nim": Manual("nim-doc", "doc/nim/html", "h1.title", ".three.columns, .link-seesrc, .footer"),
    # No rule was tuned on these.
    "odoc": Manual("libjs-of-ocaml-doc", "doc/libjs-of-ocaml-doc/api", "h1", "nav"),
    "pango": Manual("libpango1.0-doc", "doc/libpango1.0-doc/reference", "#main h1", "nav, #toc"),
    "penlight": Manual(
        "lua-penlight-dev", "doc/lua-penlight-dev/docs", "#content h1", "#navigation, #about"
    ),
    "boost": Manual(
        "libboost1.74-doc",
        "doc/libboost1.74-doc/doc/html",
        "h1, h2, h3",
        "body > table, .spirit-nav",
    ),
    "zsh": Manual("zsh-doc", "doc/zsh-common/html", "h1, h2, h3", "table.header, font[size='-1']"),
    "lxml": Manual(
        "python-lxml-doc", "doc/python-lxml/html", "h1.title", ".sidemenu, .footer, nav, footer"
    ),
}


def fetch(name, folder):
    """Return the folder of a manual's pages, once it is unpacked or built."""
    manual = MANUALS[name]
    pages = folder / "usr/share" / manual.folder
    if pages.exists():
        return pages
    folder.mkdir(parents=True, exist_ok=True)
    if manual.package:
        subprocess.run(["apt-get", "download", manual.package], cwd=folder, check=True)
        [package] = folder.glob(f"{manual.package}_*.deb")
        subprocess.run(["dpkg", "-x", package, folder], check=True)
    else:
        build_vitepress(pages.parents[1])
    return pages


def build_vitepress(site):
    modules = subprocess.check_output(["npm", "root", "--global"], text=True).strip()
    (site / ".vitepress").mkdir(parents=True, exist_ok=True)
    sidebar = []
    for file in sorted(Path(modules, "npm/docs/content").rglob("*.md")):
        # Vue would read their "<name>" and "{{name}}" as its own.
        parts = re.split(r"(```.*?```|`[^`\n]*`)", file.read_text().split("---", 2)[2], flags=re.S)
        parts[::2] = [part.replace("<", "&lt;") for part in parts[::2]]
        text = f"# {file.stem}\n\n::: v-pre\n{''.join(parts)}\n:::\n"
        (site / file.name).write_text(text)
        sidebar.append({"text": file.stem, "link": f"/{file.stem}"})
    config = {"ignoreDeadLinks": True, "markdown": {"lineNumbers": True}}
    config["themeConfig"] = {"sidebar": sidebar, "outline": "deep"}
    (site / ".vitepress/config.mjs").write_text(f"export default {json.dumps(config)}")
    subprocess.run(["npm", "install", "--prefix", ".", "vitepress@1.6.4"], cwd=site, check=True)
    subprocess.run(["npx", "vitepress", "build"], cwd=site, check=True)
    shutil.rmtree(site / "node_modules")


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def exact(code):
    """Only the white space at the ends of lines, and a space's width, may differ."""
    lines = code.replace("\xa0", " ").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def score(manual, html, markdown, misses):
    """Count what one document has right, as GitHub's parser reads it."""
    rendered = github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
    document = lxml.html.fromstring(f"<div>{rendered}</div>")
    page = parse(html)
    page.remove("script, style, head, svg")
    navigation = [words(each.to_text()) for each in page.select(manual.navigation)]
    page.remove(manual.navigation)
    page.remove(f":is({manual.code}) :is({manual.not_code})")
    counts = Counter(documents=1)

    text = document.text_content()
    if title := page.select_one(manual.title):
        counts["titles"] = 1
        first_lines = [each.text_content() for each in document.xpath("*[position() < 6]")]
        headings = [each.text_content() for each in document.xpath("//h1 | //h2 | //h3")]
        wanted = "".join(words(title.text))
        if any(wanted == "".join(words(line)) for line in first_lines + headings):
            counts["titles kept"] = 1
        else:
            misses.append(f"title: {title.text.strip()!r:.80}")

    # Navigation shows as a run of its words that the document has more often than the page's text.
    own = "".join(words(page.text))
    found = "".join(words(text))
    runs = {"".join(each[at : at + 3]) for each in navigation for at in range(len(each) - 2 or 1)}
    runs |= {"".join(each) for each in navigation if len(each) == 1}
    leaked = [run for run in runs if run and found.count(run) > own.count(run)]
    if leaked:
        misses.append(f"navigation: {leaked[:4]}")
    else:
        counts["free of navigation"] = 1

    blocks = Counter()
    for block in page.select(manual.code):
        for line_break in block.select("br"):
            line_break.replace_with(Text("\n"))
        for line in block.select(".code-attribute"):
            line.append(Text("\n"))
        blocks[exact(block.text)] += 1
    del blocks[""]
    lost = blocks - Counter(exact(each.text_content()) for each in document.iter("pre"))
    misses.extend(f"code: {code!r:.120}" for code in list(lost)[:2])
    counts.update({"blocks": blocks.total(), "blocks exact": blocks.total() - lost.total()})

    # Leaving everything out would also leave out the navigation.
    own_letters = Counter("".join(words(page.text)))
    counts["text kept"] = (own_letters & Counter(found)).total() / (own_letters.total() or 1)
    if counts["text kept"] < 0.9:
        misses.append(f"text: {counts['text kept']:.0%} of {own_letters.total()} letters")
    return counts


def measure(name, options):
    folder = fetch(name, options.folder)
    # No link leads to Doxygen's search results, and Node's manual on one page repeats the others.
    files = sorted(
        file
        for file in folder.rglob("*.html")
        if file.parent.name != "search" and 0 < file.stat().st_size < 2_000_000
    )
    draws = random.Random(options.seed)

    def sample(count):
        for file in draws.sample(files, min(count, len(files))):
            url = f"https://docs.example/{file.relative_to(folder).as_posix()}"
            yield url, html_to_unicode(None, file.read_bytes())[1]

    rules = DocumentRules(frame=learn_frame(html for _, html in sample(SAMPLE_PAGES)))
    converters = {"ours": lambda html, url: read_document(html, url, rules=rules).markdown}
    if options.peer:
        converters["trafilatura"] = lambda html, url: trafilatura.extract(
            html, url, output_format="markdown", include_comments=False
        )
    pages = list(sample(options.pages))
    for converter, convert in converters.items():
        counts = Counter()
        for url, html in pages:
            misses = []
            counts.update(score(MANUALS[name], html, convert(html, url) or "", misses))
            if options.misses and misses and converter == "ours":
                print("   ", url, *misses)
        shares = [
            f"{part} {counts[part] / counts[whole]:.1%} of {counts[whole]:,}"
            for part, whole in (
                ("titles kept", "titles"),
                ("free of navigation", "documents"),
                ("blocks exact", "blocks"),
                ("text kept", "documents"),
            )
            if counts[whole]
        ]
        print(f"{name}, {converter}: {'; '.join(shares)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("manuals", nargs="*", default=list(MANUALS))
    parser.add_argument("--pages", type=int, default=100, help="how many to score of each manual")
    parser.add_argument("--seed", type=int, default=0, help="picks the pages")
    parser.add_argument("--peer", action="store_true", help="score trafilatura too")
    parser.add_argument("--misses", action="store_true", help="print what is wrong with each page")
    arguments = parser.parse_args()
    for each in arguments.manuals:
        measure(each, arguments)
