"""Measure `export documents` beside trafilatura, and what reading a page costs a crawl.

python -m tests.benchmarks.documents text [--part tuning|held-out]
python -m tests.benchmarks.documents code|speed [--site FOLDER]
"""

import argparse
import gzip
import json
import random
import re
import sys
import time
import zlib
from collections import Counter
from pathlib import Path
from statistics import mean
from urllib.parse import urlsplit

import lxml.html
import trafilatura
from cmarkgfm import github_flavored_markdown_to_html

from crawler.extract.document import read_document
from crawler.extract.web import read_web_page
from tests.standin.shared import SHARED

CORPUS = SHARED / "corpus" / "main-text.jsonl.gz"
PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")


def rendered(markdown):
    """Judged as another parser reads it, so that neither markup nor a URL counts as words."""
    return lxml.html.fromstring(f"<div>{github_flavored_markdown_to_html(markdown)}</div>")


def word_scores(found, expected):
    found, expected = (Counter(re.findall(r"\w+", text.lower())) for text in (found, expected))
    common = (found & expected).total()
    if not common:
        return 0, 0, 0
    precision, recall = common / found.total(), common / expected.total()
    return precision, recall, 2 * precision * recall / (precision + recall)


def corpus(part):
    """Split by host, so that no template is in both parts."""
    if not CORPUS.exists():
        sys.exit(f"This needs the shared folder: {CORPUS} is missing.")
    with gzip.open(CORPUS) as lines:
        for page in map(json.loads, lines):
            if zlib.crc32(urlsplit(page["url"]).netloc.encode()) % 2 == (part == "held-out"):
                yield page


def text(options):
    pages = list(corpus(options.part))
    ours, our_seconds = timed(lambda page: read_document(page["html"], page["url"]), pages)
    theirs, their_seconds = timed(
        lambda page: trafilatura.extract(page["html"], page["url"], include_comments=False), pages
    )
    f1 = []
    for name, texts, seconds in (
        ("ours", [rendered(each.markdown).text_content() for each in ours], our_seconds),
        (f"trafilatura {trafilatura.__version__}", theirs, their_seconds),
    ):
        pairs = zip(texts, pages, strict=True)
        scores = [word_scores(found or "", page["main_content"]) for found, page in pairs]
        precision, recall, score = map(mean, zip(*scores, strict=True))
        f1.append([each[2] for each in scores])
        print(
            f"{name}: precision {precision:.3f}, recall {recall:.3f}, F1 {score:.3f},"
            f" {seconds / len(pages) * 1000:.0f} ms a page, {len(pages)} pages"
        )
    leads = [one - other for one, other in zip(*f1, strict=True)]
    draws = random.Random(0)
    means = sorted(mean(draws.choices(leads, k=len(leads))) for _ in range(1000))
    print(f"Our lead in F1: {mean(leads):+.3f}; 95% within {means[25]:+.3f} to {means[974]:+.3f}")
    pairs = zip(ours, pages, strict=True)
    dated = [(found.published_at, page["publish_date"]) for found, page in pairs]
    right = sum(found == label[:10] for found, label in dated if label)
    given = sum(bool(found) for found, label in dated if label)
    print(f"Dates: {right} right of {given} given, on {sum(bool(x) for _, x in dated)} dated pages")
    print(f"Dates given to undated pages: {sum(bool(found and not x) for found, x in dated)}")


def code(options):
    wanted, ours, theirs = Counter(), Counter(), Counter()
    for url, body in site_pages(options.site):
        html = body.decode()
        blocks = blocks_of(lxml.html.fromstring(body))
        if not blocks:
            continue
        wanted += blocks
        ours += blocks & blocks_of(rendered(read_document(html, url).markdown))
        if options.peer:
            markdown = trafilatura.extract(html, url, output_format="markdown") or ""
            theirs += blocks & blocks_of(rendered(markdown))
    for name, kept in (("ours", ours), ("trafilatura", theirs))[: 1 + options.peer]:
        for tag, what in (("pre", "code blocks exact"), ("table", "tables with all their rows")):
            found, total = (sum(n for (t, _), n in x.items() if t == tag) for x in (kept, wanted))
            print(f"{name}: {found:,} of {total:,} {what}")


def blocks_of(tree):
    """The text of each code block, and how many rows each table with a header has."""
    code_blocks = (("pre", each.text_content().strip("\n")) for each in tree.iter("pre"))
    tables = (("table", len(each.findall(".//tr"))) for each in tree.xpath("//table[thead]"))
    return Counter([*code_blocks, *tables])


def speed(options):
    pages = list(site_pages(options.site))
    for name, read in (
        ("in a crawl", lambda page: read_web_page(page[1], page[0], "text/html", None)),
        ("as a document", lambda page: read_document(page[1].decode(), page[0])),
    ):
        print(f"{name}: {timed(read, pages)[1] / len(pages) * 1000:.1f} ms, {len(pages)} pages")


def site_pages(folder):
    if not (files := sorted(folder.rglob("*.html"))):
        sys.exit(f"No pages in {folder}. Install Debian's python3.11-doc, or give --site.")
    for file in files:
        yield f"https://docs.example/{file.relative_to(folder).as_posix()}", file.read_bytes()


def timed(function, items):
    """The results, and the CPU time that they took."""
    start = time.process_time()
    return list(map(function, items)), time.process_time() - start


if __name__ == "__main__":
    measures = {"text": text, "code": code, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--part", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--site", type=Path, default=PYTHON_DOCS)
    parser.add_argument("--peer", action="store_true", help="measure trafilatura's code too")
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
