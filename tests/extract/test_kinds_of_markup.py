"""Markup that a plain conversion gets wrong without a sign."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.document import read_document
from crawler.extract.frame import learn_frame
from crawler.extract.model import DocumentRules
from crawler.extract.web import read_web_page

SITE = "https://a.example"
CODE = "if hot:\n    wait()\n\ndrink(2)"
LINES = CODE.split("\n")
NUMBERS = [str(number) for number in range(1, len(LINES) + 1)]
UNSELECTED = "style='white-space:pre;-webkit-user-select:none;user-select:none'"
MATHML = "<msup><mi>r</mi><mn>3</mn></msup>"
KATEX = (
    f"<span class=katex><span class=katex-mathml><math><semantics>{MATHML}"
    "<annotation encoding=application/x-tex>r^3</annotation></semantics></math></span>"
    "<span class=katex-html aria-hidden=true><span>r</span><span>3</span></span></span>"
)


def markdown(html):
    return read_document(html, f"{SITE}/page").markdown


def each_line(pattern):
    return "".join(pattern.format(n=n, line=line) for n, line in enumerate(LINES, 1))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("10<sup>3</sup> H<sub>2</sub>O", "10<sup>3</sup> H<sub>2</sub>O"),
        ("e<sup>x<sup><i>n</i></sup></sup>", "e<sup>x<sup>*n*</sup></sup>"),
        ("<code>2<sup>31</sup>-x<sub>n+1</sub></code>", "`2^31-x_(n+1)`"),
        ("Tea<sup><a href=#n>1</a></sup>", f"Tea[1]({SITE}/page#n)"),
        (f"So {KATEX}.", "So $r^3$."),
        (f"<span class=katex-display>{KATEX}</span>", "$$r^3$$"),
        (f"<math>{MATHML}</math>", "$r^3$"),
        (
            "<math display=block><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow>"
            "<msqrt><msub><mi>x</mi><mn>10</mn></msub></msqrt></mfrac></math>",
            r"$$\frac{a+1}{\sqrt{x_{10}}}$$",
        ),
        ("<math><mroot><mi>x</mi><mn>3</mn></mroot></math>", r"$\sqrt[{3}]{x}$"),
        (
            "<mjx-container><mjx-math aria-hidden=true>r3</mjx-math>"
            f"<mjx-assistive-mml><math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
            "$r^3$",
        ),
        (
            "So <span class=MathJax_Preview>r3</span><span class=MathJax>r3</span>"
            "<script type=math/tex>r^3</script>",
            "So $r^3$",
        ),
        ("<p><script type='math/tex; mode=display'>a_1<b</script>", "$$a_1< b$$"),
        (
            "<span class=mwe-math-element><span style='display: none'>"
            f"<math alttext=r^3>{MATHML}</math></span><img src=r.svg alt=r^3></span>",
            "$r^3$",
        ),
        ("<img class=math src=a.png alt='a_1 * b'>", "$a_1 * b$"),
        ("<img class=formulaInl src=a.png alt='$ a_1 $'>", "$a_1$"),
        ("$$T_{n+1}$$ and $a_1*b_2$", "$$T_{n+1}$$ and $a_1*b_2$"),
        (r"\(x_i\) or \[\sum_i x_i\]", r"$x_i$ or $$\sum_i x_i$$"),
        ("\\begin{align}a_1 \\\\\n b\\end{align}", r"$$\begin{align}a_1 \\ b\end{align}$$"),
        ("<p>$$a_1 \\\\<br>b_1$$", r"$$a_1 \\ b_1$$"),
        ("<table><tr><th>$|x_1|$<tr><td>a</table>", "| $\\|x_1\\|$ |\n| --- |\n| a |"),
        ("$5 for a_b, or $6", r"$5 for a\_b, or $6"),
        ("$MY_DIR/$MY_FILE <code>$a_1$</code>", r"$MY\_DIR/$MY\_FILE `$a_1$`"),
        ("<ruby>茶<rp>(</rp><rt>ちゃ</rt><rp>)</rp></ruby>", "茶(ちゃ)"),
        (
            "10<span style='vertical-align: super'>3</span> H<span class=subscript>2</span>",
            "10<sup>3</sup> H<sub>2</sub>",
        ),
        ("<span class='math inline'>x_1</span> $a*b[i]$", "$x_1$ $a*b[i]$"),
        (r"<span class='math display'>\[x_1\]</span>", "$$x_1$$"),
        ("<del>5</del> 4 <tt>a_b</tt>", "~~5~~ 4 `a_b`"),
        ("<h2>1.&nbsp;Tea</h2><p>&nbsp;</p><br><br>", "## 1. Tea"),
    ],
)
def test_notation_keeps_its_meaning_once(html, expected):
    assert markdown(html) == expected


BLOCKS = {
    "hugo, inline": "<pre><code>"
    + each_line(
        f"<span style=display:flex><span {UNSELECTED}>{{n}}</span><span>{{line}}\n</span></span>"
    ),
    "hugo, inline, by class": "<pre><code>"
    + each_line("<span class=line><span class=ln>{n}</span><span class=cl>{line}\n</span></span>"),
    "hugo, table": "<table><tr><td><pre><code>"
    + each_line(f"<span {UNSELECTED}>{{n}}\n</span>")
    + f"</code></pre><td><pre><code>{CODE}",
    "hugo, table, by class": "<table class=lntable><tr><td class=lntd><pre><code>"
    + each_line("<span class=lnt id={n}><a href=#{n}>{n}</a>\n</span>")
    + f"</code></pre><td class=lntd><pre><code>{CODE}",
    "an unnamed column": f"<table><tr><td><pre>{chr(10).join(NUMBERS)}</pre><td><pre>{CODE}",
    "a block of numbers": f"<pre class=line-numbers>{' '.join(NUMBERS)}</pre><pre>{CODE}",
    "unnamed numbers": "<pre>" + each_line("<span class=x>{n}</span>{line}\n"),
    "a row a line": "<pre><code><table>" + each_line("<tr><td>{line}</td></tr>"),
    "numbered rows": "<pre><code><table>" + each_line("<tr><td>{n}<td>{line}</tr>"),
    "rows numbered by css": "<pre><code><table class=hljs-ln>"
    + each_line("<tr><td><div data-line-number={n}></div><td class=hljs-ln-code>{line}</tr>"),
    "rows with no pre": "<table class=highlight>"
    + each_line("<tr><td class=blob-num data-line-number={n}><td class=blob-code>{line}"),
    "plain rows in a code box": "<div class=highlight><table>"
    + each_line("<tr><td>{n}<td><code>{line}</code>"),
    "a pre a row": "<table>" + each_line("<tr><td class=lineno>{n}<td><pre>{line}</pre>"),
    "doxygen": "<div class=fragment>"
    + each_line("<div class=line><span class=lineno> {n}</span>{line}</div>\n")
    + "<div class=ttc>A tooltip</div></div>",
    "syntaxhighlighter": "<div class=syntaxhighlighter><table><tr><td class=gutter>"
    + each_line("<div class=line>{n}</div>")
    + "<td class=code><div class=container>"
    + each_line("<div class=line><code>{line}</code></div>").replace("  ", "&nbsp;&nbsp;"),
    "crayon": "<table><tr><td class=crayon-nums>"
    + each_line("<div class=crayon-num>{n}</div>")
    + "<td class=crayon-code><div class=crayon-pre>"
    + each_line("<div class=crayon-line>{line}</div>"),
    "vitepress": f"<div><button></button><span class=lang>text</span><pre>{CODE}</pre>"
    f"<div class=line-numbers-wrapper>{each_line('<span>{n}</span><br>')}</div></div>",
    "spans as lines": "<pre><code>" + each_line("<span class=line>{line}</span>"),
    "expressive code": "<pre><code>"
    + each_line(
        "<div class=ec-line><div class=gutter><div class=ln>{n}</div></div>"
        "<div class=code>{line}</div></div>"
    ),
    "a list of lines": "<pre><ol class=linenums>" + each_line("<li>{line}</li>"),
    "a style": f"<code style='display:block;white-space:pre'>{CODE}</code>",
    "a header": f"<div><div><span>text</span><button>Copy</button></div><pre>{CODE}</pre></div>",
    "in a link": f"<a href=x><pre>{CODE}</pre></a>",
}


@pytest.mark.parametrize("name", BLOCKS)
def test_code_comes_alone_with_its_lines(name):
    assert markdown(BLOCKS[name]) == f"```\n{CODE}\n```"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<pre><span class=mi>1</span>\n<span class=mi>2</span></pre>", "```\n1\n2\n```"),
        ("<pre><b>1</b> a\n<b>2</b> b</pre>", "```\n1 a\n2 b\n```"),
        ("<div><span>1</span><pre>a</pre></div>", "1\n\n```\na\n```"),
        ("<div><div>tea.py</div><pre>a</pre></div>", "tea.py\n\n```\na\n```"),
        ("<pre>seq 2</pre><div><pre>1\n2</pre></div>", "```\nseq 2\n```\n\n```\n1\n2\n```"),
        ("<div class=resources><h2>a</h2><div class=line></div><p>b</div>", "## a\n\nb"),
        ("<div class=poem><div class=line>a</div><div class=line>b</div></div>", "a\n\nb"),
        (
            "<pre><code class=language-js>a</code><code class=language-ts>b</code></pre>",
            "```js\na\n```\n\n```ts\nb\n```",
        ),
    ],
)
def test_what_only_looks_like_a_highlighters_work_is_kept(html, expected):
    assert markdown(html) == expected


TABS = {
    "aria": "<div role=tablist><button role=tab aria-controls=a>Mac</button>"
    "<button role=tab aria-controls=b>Linux</button></div>"
    "<div id=a role=tabpanel>Brew</div><div id=b role=tabpanel hidden>Apt</div>",
    "docusaurus": "<ul role=tablist><li role=tab>Mac<li role=tab>Linux</ul>"
    "<div><div role=tabpanel>Brew</div><div role=tabpanel hidden>Apt</div></div>",
    "mkdocs": "<div class=tabbed-set><input id=a type=radio><input id=b type=radio>"
    "<div class=tabbed-labels><label for=a>Mac</label><label for=b>Linux</label></div>"
    "<div class=tabbed-content><div>Brew</div><div>Apt</div></div></div>",
    "bootstrap": "<ul class='nav nav-tabs'><li><a data-toggle=tab href=#a>Mac</a>"
    "<li><a data-toggle=tab href=#b>Linux</a></ul>"
    "<div><div id=a class=tab-pane>Brew</div><div id=b class=tab-pane>Apt</div></div>",
    "starlight": "<div><ul role=tablist><li><a role=tab href=#x>Mac</a><li><a role=tab>Linux</a>"
    "</ul></div><section role=tabpanel>Brew</section><section role=tabpanel hidden>Apt</section>",
    "buttons": "<div class=tab><button>Mac</button><button>Linux</button></div>"
    "<div>Brew</div><div style='display:none'>Apt</div>",
    "in turn": "<div class=sd-tab-set><input type=radio id=a><label for=a>Mac</label>"
    "<div>Brew</div><input type=radio id=b><label for=b>Linux</label><div>Apt</div></div>",
    "named by panels": "<div><span role=tab id=a>Mac</span><span role=tab id=b>Linux</span></div>"
    "<br><div role=tabpanel aria-labelledby=a>Brew</div><div role=tabpanel aria-labelledby=b>Apt",
}


@pytest.mark.parametrize("name", TABS)
def test_each_tabs_label_comes_before_its_panel(name):
    assert markdown(TABS[name]) == "**Mac**\n\nBrew\n\n**Linux**\n\nApt"


def test_an_accordion_keeps_its_panel():
    html = "<h2><button aria-expanded=false>Why is it green?</button></h2><div hidden><p>Age.</div>"
    assert markdown(html) == "## Why is it green?\n\nAge."


@pytest.mark.parametrize(
    "html",
    [
        "<noscript><img src=/a.png alt=A></noscript>",
        "<img src=data:, alt=A><noscript><img src=/a.png alt=A></noscript>",
        "<img data-src=/a.png alt=A><noscript><img src=/a.png alt=A></noscript>",
        "<img srcset='/a.png 1x, /b.png 2x' alt=A><noscript><img src=/count width=1></noscript>",
        "<picture><source srcset='/a.png 1x'><img alt=A></picture>",
    ],
)
def test_a_lazy_picture_is_there_once(html):
    assert markdown(f"<p>See {html}") == f"See ![A]({SITE}/a.png)"


@pytest.mark.parametrize(
    "html",
    [
        '<main><!--$?--><template id="B:0"></template><p>Loading...</p><!--/$--></main>'
        '<div hidden id="S:0"><h1>Tea</h1><p>Steep it.</p></div><script>$RC("B:0","S:0")</script>',
        '<main><h1>Tea</h1><!--$?--><template id="B:2"></template>Wait<!--/$--></main>'
        '<div hidden id="S:2"><p>Steep <template id="P:a"></template></p></div>'
        '<div hidden id="S:a">it.</div>',
        '<main><h1>Tea</h1>Steep it.<template id="B:0"></template></main><div hidden id="S:0">'
        + "<a href=/cup><img src=cup.png></a>" * 4,
        "<main><x-post><template shadowrootmode=open><h1>Tea</h1></template>Steep it.</x-post>",
    ],
)
def test_what_arrives_late_is_put_in_its_place(html):
    assert markdown(html) == "# Tea\n\nSteep it."
    assert not read_web_page(html.encode(), SITE, None, None).is_shell


@pytest.mark.parametrize("text", ["<p>Loading...", "<h1>Tea</h1><p>Loading", "<p>Please wait…"])
def test_a_page_that_only_says_loading_needs_a_browser(text):
    html = f"<main>{text}</main><script src=app.js></script>".encode()
    assert read_web_page(html, SITE, None, None).is_shell


TAGS = sorted(
    set(re.findall(r"<[^<>]+>|[^<>]+", "".join([*BLOCKS.values(), *TABS.values(), KATEX])))
)
TAGS += ["<main>", "<h1>", "<div class=title>", "<template id=B:0></template>", "<p hidden id=S:0>"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.lists(st.sampled_from(TAGS), max_size=30).map("".join), min_size=3, max_size=3))
def test_any_mix_of_these_tags_gives_a_document_with_no_placeholder(pages):
    rules = DocumentRules(frame=learn_frame(pages))
    for html in pages:
        assert not re.search("[\ufdd0-\ufdef]", read_document(html, SITE, rules=rules).markdown)
