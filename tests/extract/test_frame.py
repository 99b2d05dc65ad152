"""Documents made with what a site's other pages show of its frame."""

import random

import pytest

from crawler.extract.document import read_document
from crawler.extract.frame import learn_frame
from crawler.extract.model import DocumentRules

URL = "https://a.example/page"
PAGES = 12


def prose(seed):
    draws = random.Random(seed)
    return " ".join("".join(draws.choices("aeiouklmnrst", k=5)) for _ in range(50))


def article(n, middle="", end=""):
    return f"<h1>Topic {n}</h1><p>{prose(n)}</p>{middle}<p>{prose(-n - 1)}</p>{end}"


def markdown(html, **rules):
    return read_document(html, URL, rules=DocumentRules(**rules)).markdown


def last_document(template, **parts):
    """That of a page which the frame was not learned from."""
    pages = [
        template.format(
            n=n, next=n + 1, text=article(n, **{k: v.format(n=n) for k, v in parts.items()})
        )
        for n in range(PAGES + 1)
    ]
    return markdown(pages[-1], frame=learn_frame(pages[:-1]))


@pytest.mark.parametrize(
    "template",
    [
        "<div>Take our survey!</div>{text}<p>Copyright Acme",
        "<div class=x1><h1>Acme manual</h1></div><div class=x2>{text}</div>",
        "<table><tr><td><a href=/>Home</a><a href=/faq>FAQ</a><td>{text}</table>",
        "<div class=a><b>Topic {n}</b> <a href={n}>Prev</a> <a href={next}>Next</a></div>"
        "<div>{text}</div><div class=b><a href=/>Up</a> <a href={next}>Next</a> Topic {next}</div>",
        "<p>Next: <a href={next}>Topic {next}</a>, Up: <a href=/>Top</a></p>{text}",
        "<div>{text}</div><div class=z><a href=#a{n}>Part {n}</a><a href=#b{n}>End {n}</a></div>",
        "<a href=/><img src=logo.png></a><div>{text}</div><div id=y>Built by <b>{n}</b></div>",
        "<div class=bar><h1>Topic {n}</h1></div><div>{text}</div>",
    ],
    ids=[
        "banner",
        "site name",
        "layout table",
        "pager",
        "no class",
        "contents",
        "logo",
        "title bar",
    ],
)
def test_what_repeats_around_the_text_is_left_out(template):
    assert last_document(template) == markdown(article(PAGES))


@pytest.mark.parametrize(
    "parts",
    [
        {"middle": "<h2>Parameters</h2><div class=note>Take care.</div>"},
        {"end": "<pre>make install</pre>"},
        {"end": "<h2>Returns</h2><p>Number {n}."},
        {"end": "<h2>See also</h2><ul><li><a href=/>Home</a><li><a href={n}>Other {n}</a></ul>"},
        {"end": "<div class=price><b>{n} euros</b> <a href=/cart>Add to cart</a></div>"},
        {
            "end": "<div id=traits>"
            + "<h3><code>impl <a href=/a>A</a> <a href=/b>B</a></code></h3>" * 2
        },
    ],
    ids=["a heading", "code", "a last heading", "see also", "a price", "an API"],
)
def test_what_repeats_within_the_text_is_kept(parts):
    own = article(PAGES, **{name: part.format(n=PAGES) for name, part in parts.items()})
    assert last_document("<div>Acme</div><div>{text}</div>", **parts) == markdown(own)


def test_a_title_that_every_menu_names_is_still_the_title():
    menu = "".join(f"<a href={n}>Topic {n}</a>" for n in range(PAGES))
    texts = [
        article(n).replace("</h1>", f"</h1><h2>Usage</h2><h3>Of {n}</h3>") for n in range(PAGES)
    ]
    pages = [f"<div>{menu}</div><div>{text}</div>" for text in texts]
    assert markdown(pages[0], frame=learn_frame(pages)) == markdown(texts[0])


def test_the_links_of_an_index_are_its_text():
    def index(n):
        return "".join(f"<div><a href={word}>{word}</a></div>" for word in prose(n).split())

    pages = [f"<div>Acme</div><div class=all>{index(n)}</div><p>By Acme" for n in range(PAGES)]
    assert markdown(pages[0], frame=learn_frame(pages)) == markdown(index(0))


def test_pages_that_are_all_alike_or_too_few_teach_nothing():
    assert not learn_frame([f"<h1>Page {n}</h1><p>{prose(0)}" for n in range(PAGES)])
    assert not learn_frame([f"<div>Acme</div>{article(n)}" for n in range(2)])


def test_a_box_of_the_frame_that_holds_a_pages_text_is_kept():
    frame = learn_frame([f"<div class=x>Acme</div>{article(n)}" for n in range(PAGES)])
    assert prose(1) in markdown(f"<div class=x>{prose(1) * 5}</div>", frame=frame)


@pytest.mark.parametrize(
    "top",
    [
        "<div id=header><h1>brew(1)</h1><p>Makes tea.</p></div>",
        "<div class=header><div class=title>brew(1)</div><p>Makes tea.</p></div>",
        "<header><h1><a href=/>Acme</a></h1></header><header><h1>brew(1)</h1>Makes tea.</header>",
    ],
)
def test_a_header_that_has_the_title_is_the_pages_own(top):
    html = f"<title>brew(1) - Acme</title>{top}<div><p>{prose(0)}</div>"
    assert markdown(html) == f"# brew(1)\n\nMakes tea.\n\n{prose(0)}"


def test_a_bar_of_the_frame_goes_from_above_each_section_too():
    bar = "<div class=bar><a href=/>Top</a> <a href=/index>Index</a></div>"
    frame = learn_frame(bar + article(n) for n in range(PAGES))
    html = bar + article(99, middle=f"<section>{bar}</section>")
    assert markdown(html, frame=frame) == markdown(article(99))


def test_a_title_outside_the_main_region_comes_first():
    html = f"<title>Tea</title><div><h1>Tea</h1></div><main><p>{prose(0)}</main>"
    assert markdown(html) == f"# Tea\n\n{prose(0)}"


def test_the_users_selectors_settle_the_rest():
    html = "<p>Out</p><nav class=a>One<i>Ad</i></nav><div class=a><p class=a>Two<img src=x></div>"
    assert markdown(html, selector=".a", drop="i, img") == "One\n\nTwo"
    assert markdown(html, drop="div") == "Out"
    missed = read_document(html, URL, rules=DocumentRules(selector=".none"))
    assert (missed.missed_selector, missed.markdown) == (True, markdown(html))


def test_a_bylines_date_is_the_pages_and_the_frames_is_not():
    def pages(template):
        return [
            template.format("<time datetime=2020-01-02>2 Jan</time>", article(n)) for n in range(5)
        ]

    for template, expected in {
        "<article><div class=x>Posted {}</div>{}</article>": "2020-01-02",
        "<div class=x>Built on {}</div><div>{}</div>": None,
    }.items():
        rules = DocumentRules(frame=learn_frame(pages(template)))
        assert read_document(pages(template)[0], URL, rules=rules).published_at == expected


def test_a_date_in_an_example_is_not_the_pages():
    html = "<p>Try <code class=date>2001-02-16</code>.<pre>2003-04-12</pre><p>Since 1999-01-08."
    assert read_document(html, URL).published_at is None


@pytest.mark.parametrize(
    ("end", "kept"),
    [
        ("<h2>Example</h2><pre>run(&lt;all&gt;)</pre>", "## Example\n\n```\nrun(<all>)\n```"),
        (
            "<h2>Facts</h2><table><tr><th>Key<th>Value<tr><td>Since<td>Topic {n}</table>",
            "## Facts\n\n| Key | Value |\n| --- | --- |\n| Since | Topic 12 |",
        ),
    ],
    ids=["code", "table"],
)
def test_code_or_a_table_that_ends_every_page_is_kept_whole(end, kept):
    menu = "".join(f"<a href={n}>Topic {n}</a>" for n in range(PAGES + 1))
    template = f"<div class=m>{menu}</div><article>{{text}}<p>Was this helpful?</article>"
    assert last_document(template, end=end).endswith(kept)
