import pytest

from crawler.extract.document import read_document

SITE = "https://a.example"
PROSE = "<p>" + "Steep the leaves in water just off the boil, and then pour. " * 5 + "</p>"
CODE = "def f(x):\n    return x * 2  # <b> & `c`\n\n\tf(1)"
ESCAPED = CODE.replace("&", "&amp;").replace("<", "&lt;")


def markdown(html):
    return read_document(html, f"{SITE}/d/page").markdown


@pytest.mark.parametrize(
    "html",
    [
        f"<pre><code class=language-python>{ESCAPED}\n</code><button>Copy</button></pre>",
        f"<div class='highlight-python notranslate'><div class=highlight><pre>{ESCAPED}</pre>",
        f"<div class='highlight highlight-source-python'><pre>{ESCAPED}",
        "<pre lang=python>" + ESCAPED.replace("\n", "<br>"),
        "<pre data-lang=python>"
        + "".join(f"<div>{x or '<br>'}</div>" for x in ESCAPED.split("\n")),
        "<div class=language-python><table><tr><td class=linenos><pre>1\n2</pre><td>"
        f"<pre><span class=linenos>1</span><a class=toc href=x>{ESCAPED}</a>",
    ],
    ids=["plain", "sphinx", "github", "breaks", "a box a line", "numbered"],
)
def test_code_is_exact_whatever_highlighted_it(html):
    assert markdown(html) == f"```python\n{CODE}\n```"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<b>Привет</b>, <i>it’s</i> me", "**Привет**, *it’s* me"),
        ("a<b> b </b>c<i> </i>d", "a **b** c d"),
        ("<b>a</b><strong>b<b>c</b></strong> <b><i>d</i></b>", "**abc** ***d***"),
        ("<b>a:</b>b <code><b>c</b></code>", "a:b `c`"),
        ("<b><pre>a</pre></b>b", "```\na\n```\n\nb"),
        ("<ul><li><input type=checkbox checked> <b>a</b></ul>", "- [x] **a**"),
    ],
)
def test_emphasis_is_asterisks_where_they_hold(html, expected):
    assert markdown(html) == expected


def test_a_table_is_kept():
    html = "<table><tr><th>Op<th>Means<tr><td><p>a|b<td><ul><li>or</ul></table>"
    assert markdown(html).splitlines() == ["| Op | Means |", "| --- | --- |", r"| a\|b | * or |"]


def test_a_cell_that_spans_rows_is_repeated():
    html = "<table><tr><th colspan=2>OS<th>Shell<tr><td rowspan=2>Unix<td>1<td>sh<tr><td>2<td>fish"
    rows = [line.replace(" ", "") for line in markdown(html).splitlines()]
    assert rows == ["|OS||Shell|", "|---|---|---|", "|Unix|1|sh|", "|Unix|2|fish|"]


def test_spans_do_not_inflate_a_table():
    html = f"<table><tr><td rowspan=999 colspan=999>{'x' * 1000}" + "<tr><td>y" * 999
    assert len(markdown(html)) < len(html)


def test_links_are_absolute_and_lead_somewhere():
    html = (
        "<base href=/b/><h2>Use<a href=#use>¶</a></h2><a href=x title=X>x</a> <a href=#y>y</a> "
        "<a href=javascript:go()>go</a> <a href=mailto:a@a.example>mail</a> "
        "<img src=data:, data-src=i.png alt=i><img src=data:,>"
    )
    assert markdown(html) == (
        f"## Use\n\n[x]({SITE}/b/x) [y]({SITE}/b/#y) go [mail](mailto:a@a.example)"
        f" ![i]({SITE}/b/i.png)"
    )


def test_text_that_looks_like_markup_stays_text():
    assert markdown("<p>&lt;script&gt; *a* [b](c)") == r"\<script> \*a\* \[b\](c)"


def test_a_generators_link_to_the_source_is_left_out_and_an_authors_is_not():
    link = "<a class=srclink href=/a.c>source</a>"
    found = markdown(f"<h3>brew() {link}</h3><p>It is all in the {link}")
    assert found == f"### brew()\n\nIt is all in the [source]({SITE}/a.c)"


def test_what_surrounds_an_article_is_left_out():
    card = "<a href=/other><img src=i.png><h3>Another post</h3></a>"
    html = (
        f"<header>Site</header><div class=navbar>Menu</div><div><h1>Tea</h1>{PROSE * 4}"
        f"<div class=authorBox>About me</div><form>Mail <input></form><div>{card * 3}</div></div>"
        "<div class=x7>Unnamed sidebar</div><footer>Rights</footer>"
    )
    assert markdown(html) == markdown(f"<h1>Tea</h1>{PROSE * 4}")


@pytest.mark.parametrize(
    "html",
    [
        f"<main>{PROSE * 4}<section id=cookie-objects><h2>Cookie objects</h2>Kept</section>",
        f"<main>{PROSE * 4}<div id=parseCookies><pre>Kept</pre></div>",
        f"<main>{PROSE * 4}<aside class=footnote>Kept</aside>",
        f"<section id=use><h2>Use</h2>{PROSE * 4}<aside class=sidebar><p class=sidebar-title>Kept",
        f"<main>{PROSE * 4}<section id=comments><h2>Comments<a href=#comments>¶</a></h2>Kept",
        f"<main>{PROSE * 4}<div hidden><pre>Kept</pre></div>",
        f"<main>{PROSE * 4}<ul><li><a href=a>Kept</a><li><a href=b>Next chapter</a></ul>",
        f"<article class=author-ann>Kept{PROSE}</article>" * 6,
        f"{PROSE * 4}<div class='post category-social tag-reviews'>Kept</div>",
        f"<form><input>{PROSE}Kept</form>",
        f"<div class=menu-item>Kept{PROSE}</div>" * 6,
        f"<main><h1>Only the title</h1></main><div>{PROSE * 5}Kept</div>",
        f"<body><div id=app></div><noscript>{PROSE * 2}Kept</noscript>",
    ],
)
def test_content_that_looks_like_clutter_is_kept(html):
    assert "Kept" in markdown(html)


@pytest.mark.parametrize(
    ("head", "language", "published_at"),
    [
        ("<html lang=DE_at><meta name=date content=2021-03-04>", "de-at", "2021-03-04"),
        (
            "<meta property=og:locale content=fr_FR><script type=application/ld+json>"
            '{"dateModified": "2022-01-01", "datePublished": "2019-05-06T10:00:00Z"}</script>',
            "fr-FR",
            "2019-05-06",
        ),
        ("<html lang='{{ lang }}'><p>It rained on 3 May 2020.", None, None),
        ("<meta property=article:modified_time content=2020-01-02>", None, None),
        (f"{PROSE}<footer><time datetime=2020-01-02></time></footer>", None, None),
    ],
)
def test_language_and_date_are_those_that_the_page_states(head, language, published_at):
    assert read_document(head, SITE)[2:4] == (language, published_at)
