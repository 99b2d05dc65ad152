"""Each layout of entry, as (target, title, description, section); a mention has a 1-tuple."""

from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.extract.model import Link
from crawler.github import build_sub_page, read_repository, read_sub_page
from tests.extract.github.samples import GH, REPO, json_page, read_markdown, render

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def links(html):
    return read_sub_page(build_sub_page(html), REPO, is_readme=True).links


def rows(html):
    return [
        (link.target, link.title, link.description, " > ".join(link.section))
        if link.kind == "entry"
        else (link.target,)
        for link in links(html)
    ]


LAYOUTS = {
    "plain bullets": (
        """
        ## Birds
        - [wren](GH/a/wren) - Sings
          loudly.
        * [鹤](GH/a/crane)：会飞。
        - [owl](GH/a/owl) :: Wraps `hoot()`
        - [emu](GH/a/emu)
        - [Essay](https://essay.example) — On birds.
        - [Birds](#birds)
        """,
        [
            ("a/wren", "wren", "Sings loudly.", "Birds"),
            ("a/crane", "鹤", "会飞。", "Birds"),
            ("a/owl", "owl", "Wraps hoot()", "Birds"),
            ("a/emu", "emu", None, "Birds"),
            (None, "Essay", "On birds.", "Birds"),
        ],
    ),
    "label as parent": (
        """
        ## Birds
        - Waders:
          - [ibis](GH/a/ibis) - Wades.
        - Gulls
          - [by @bo](GH/bo/gulls)
        """,
        [("a/ibis", "ibis", "Wades.", "Birds > Waders"), ("bo/gulls", "Gulls", None, "Birds")],
    ),
    "entry as parent": (
        "- [Hen](GH/a/hen#readme) - Lays.\n  - [Eggs](GH/a/eggs)",
        [("a/hen", "Hen", "Lays.", ""), ("a/eggs", "Eggs", None, "")],
    ),
    "something before the link": (
        """
        - :tada: [tit](GH/a/tit) - Small.
        - [**9**星][1y] [Go] [a/jay](GH/a/jay) Loud.
        - 🔥 [kea](GH/a/kea) - ⭐ 1.2k / Clever.
        """,
        [
            ("a/tit", "tit", "Small.", ""),
            ("a/jay", "a/jay", "Loud.", ""),
            ("a/kea", "kea", "Clever.", ""),
        ],
    ),
    "a title in brackets": (
        "- [[tit](GH/a/tit)] - Small.\n- 【[kea](GH/a/kea)】：Clever.",
        [("a/tit", "tit", "Small.", ""), ("a/kea", "kea", "Clever.", "")],
    ),
    "a line of its own after prose": (
        "Unlike [tit](GH/a/tit) - these are large:<br>[emu](GH/a/emu) - Runs.",
        [("a/tit",), ("a/emu", "emu", "Runs.", "")],
    ),
    "badges after the link": (
        "* [rook](GH/a/rook) [[rook](https://p.example)] - Caws. [![ci](c.svg)](GH/a/rook/actions)",
        [("a/rook", "rook", "Caws.", "")],
    ),
    "website first": (
        """
        - [Swan](https://s.example) - Glides. ([Demo](https://d.example), [Code](GH/a/sw)) `MIT`
        - **Teal** - Dabbles. [GitHub](GH/a/teal)
        """,
        [("a/sw", "Swan", "Glides.", ""), ("a/teal", "Teal", "Dabbles.", "")],
    ),
    "mention in a description": (
        "- [Kite](https://k.example) - Rides on [wind](GH/a/wind). [[Meta](GH/a/data)]",
        [(None, "Kite", "Rides on wind.", ""), ("a/wind",), ("a/data",)],
    ),
    "two projects in one item": (
        "- [in](GH/a/in) / [out](GH/a/out) - Doors.",
        [("a/in", "in", "Doors.", ""), ("a/out", "out", "Doors.", "")],
    ),
    "description inside the link": (
        "- [Tides - Hourly sea levels](GH/a/tides)\n- [SeaConf - How waves form](GH/a/talk)",
        [
            ("a/tides", "Tides", "Hourly sea levels", ""),
            ("a/talk", "SeaConf - How waves form", None, ""),
        ],
    ),
    "heading as entry": (
        """
        ## Birds
        ### [dove](GH/a/dove)
        ![stars](s.svg)

        > Coos.

        [Download](GH/a/dove/releases)
        ### [rail](GH/a/rail)
        ### Other
        Not the rail's.
        """,
        [("a/dove", "dove", "Coos.", "Birds"), ("a/rail", "rail", None, "Birds")],
    ),
    "table": (
        """
        | Category | Name | Description | Stars |
        |---|---|---|---|
        | Sea | [Auk](https://auk.example) | Dives | <a href=GH/a/auk><img src=s.svg></a> |
        | | [Tern](GH/a/tern) | Hovers | 3 |

        ## Statistics
        | Name | Stars |
        |---|---|
        | [Tern](GH/a/tern) | 3 |
        """,
        [("a/auk", "Auk", "Dives", "Sea"), ("a/tern", "Tern", "Hovers", "Sea")],
    ),
    "summary as entry": (
        """
        <details><summary><b><a href="GH/a/coot">coot</a></b> (🥇9 · ⭐ 2K) - Swims.</summary>

        - [GitHub](GH/a/coot) (🔀 4)
        - [Package](https://p.example) (📥 1)
        </details>
        <details><summary>Show 1 hidden project</summary>

        - [dodo](GH/a/dodo) - Gone.
        </details>
        """,
        [("a/coot", "coot", "Swims.", ""), ("a/dodo", "dodo", "Gone.", "")],
    ),
    "repository in a child badge": (
        """
        - **[Skua](https://skua.example)** - Steals.
          - <details><summary>Stats</summary>

            [![GitHub](s.svg)](GH/a/skua)
            </details>
        """,
        [("a/skua", "Skua", "Steals.", "")],
    ),
    "several paragraphs": (
        """
        - [Myna](GH/a/myna) - Talks.

          **Languages:** All
        - [Moa](GH/a/moa)

          **Languages:** None
        """,
        [("a/myna", "Myna", "Talks.", ""), ("a/moa", "Moa", None, "")],
    ),
    "reference link": (
        "## Used\n- [pipit] - Hops.\n## Defined\n[pipit]: GH/a/pipit",
        [("a/pipit", "pipit", "Hops.", "Used")],
    ),
    "other formats, as their renderers write them": (
        '<h2>Birds <span class="tag">TAG</span></h2>'
        '<dl><dt><a href="GH/a/loon">loon</a></dt><dd>Wails.</dd></dl>'
        '<div><ul><li><p><a href="GH/a/lark">Lark</a> - Soars.</p></li></ul></div>',
        [("a/loon", "loon", "Wails.", "Birds"), ("a/lark", "Lark", "Soars.", "Birds")],
    ),
    "badges in <kbd>, but not keys": (
        """
        ## Birds
        > **[Emu](GH/a/emu)** <kbd>★ 5.3k</kbd> <kbd>MIT</kbd> 🟢<br>Runs.

        - [Kea](GH/a/kea) - Press <kbd>Ctrl</kbd> <kbd>K</kbd> to fly.
        """,
        [("a/emu", "Emu", "Runs.", "Birds"), ("a/kea", "Kea", "Press Ctrl K to fly.", "Birds")],
    ),
    "a heading in a box that folds": (
        """
        ## Birds
        <details><summary>More</summary>

        ### Owls
        - [Barn](GH/a/barn) - Hoots.

        </details>

        - [Wren](GH/a/wren) - Sings.
        """,
        [("a/barn", "Barn", "Hoots.", "Birds > Owls"), ("a/wren", "Wren", "Sings.", "Birds")],
    ),
    "boxes within boxes end together": (
        """
        ## Birds
        <details><summary>More</summary>

        ### Owls
        <details><summary>Rare</summary>

        #### Snowy
        - [Snow](GH/a/snow) - Hides.

        </details></details>
        <details><summary>Small</summary>

        - [Wren](GH/a/wren) - Sings.

        </details>
        """,
        [
            ("a/snow", "Snow", "Hides.", "Birds > Owls > Snowy"),
            ("a/wren", "Wren", "Sings.", "Birds"),
        ],
    ),
    "prose": (
        """
        [This](GH/a/this) is good. Also see [that](GH/a/that) and [a site](https://s.example).
        ## Sponsors
        - [Acme](GH/a/acme) - Pays.
        """,
        [("a/this",), ("a/that",), ("a/acme",)],
    ),
    "one repository, listed twice and mentioned": (
        """
        See [crow](GH/A/Crow).
        ## One
        - [crow](GH/a/crow)
        - [crow again](GH/a/crow)
        - [beak](GH/a/crow/tree/main/beak)
        ## Two
        - [crow](GH/a/crow)
        """,
        [
            ("a/crow", "crow", None, "One"),
            ("a/crow", "beak", None, "One"),
            ("a/crow", "crow", None, "Two"),
        ],
    ),
    "a plain name, then a label": (
        """
        ## Papers
        - **Wings: how they lift** (2031), A. Wren [[pdf]](https://p.example/1) [[code]](GH/a/wing)
        - Songs: A Field Study [slides](https://p.example/2)
        - Wren, A. (2030). "Why gulls stand on one leg." Shore. [link](https://p.example/3)
        - *Nests* by [Ann](https://ann.example) [[video](https://p.example/4)]
        - Egg Weekly <https://p.example/5>
        - Perch - Finds branches. [Android](https://p.example/6)
        - Moulting
          - [Paper](https://p.example/7)
          - [Slides](https://p.example/8)
        """,
        [
            ("a/wing", "Wings: how they lift", "(2031), A. Wren", "Papers"),
            (None, "Songs: A Field Study", None, "Papers"),
            (None, "Why gulls stand on one leg", "Shore.", "Papers"),
            (None, "Nests", "by Ann", "Papers"),
            (None, "Egg Weekly", None, "Papers"),
            (None, "Perch", "Finds branches.", "Papers"),
            (None, "Moulting", None, "Papers"),
        ],
    ),
    "words before the title": (
        """
        - Go: [goose](GH/a/goose)
        - `talk` [On geese](https://g.example) - Honks.
        - Wren, A. (2030). [The life of geese](https://h.example)
        """,
        [
            ("a/goose", "goose", None, ""),
            (None, "On geese", "Honks.", ""),
            (None, "The life of geese", None, ""),
        ],
    ),
    "sentences in bullets": (
        """
        - See [the guide](https://g.example) first.
        - More is [here](https://h.example) if you need it.
        - **Old Tool** - A wrapper for [wren](GH/a/wren), now gone.
        - Maintained by [Ann](https://ann.example)
        """,
        [("a/wren",)],
    ),
    "a label with a link of its own": (
        "- Waders [[tag](https://t.example)]\n  - [ibis](GH/a/ibis)",
        [("a/ibis", "ibis", None, "Waders")],
    ),
    "an entry's own pages": (
        """
        - [Flight 101](https://f.example/101)
          - A first course.
          - [Week 1](https://f.example/101/1)
          - [Slides](https://s.example)
          - [Flight 102](https://g.example) - A second.
        """,
        [(None, "Flight 101", "A first course.", ""), (None, "Flight 102", "A second.", "")],
    ),
    "a plain heading over its links": (
        """
        ## Apps
        ### Roost
        Platforms: all

        Finds a bed.

        [Website](https://r.example) | [Source](GH/a/roost)
        ## Official
        - [Website](https://o.example)
        """,
        [("a/roost", "Roost", "Finds a bed.", "Apps"), (None, "Website", None, "Official")],
    ),
    "headings alike, each over a linked picture": (
        "".join(f"### S{n}\n> Saves.\n\n[![](s.png)](GH/a/s{n})\n" for n in range(5)),
        [(f"a/s{n}", f"S{n}", "Saves.", "") for n in range(5)],
    ),
    "one heading over a linked picture": ("### S\n> Saves.\n\n[![](s.png)](GH/a/s)", [("a/s",)]),
    "tags around a description": (
        """
        - [a](GH/a/a). `[Go]` `[C]` Flies.
        - [b](GH/a/b) (beta) flies. [MIT] [site](https://b.example)
        """,
        [("a/a", "a", "Flies.", ""), ("a/b", "b", "(beta) flies. [MIT]", "")],
    ),
    "paragraphs in a series": (
        """
        ## Blogs
        [Caw](https://c.example) covers crows.

        [Coo](https://d.example) covers doves.

        [Hoot](https://e.example)

        Covers owls.
        """,
        [
            (None, "Caw", "covers crows.", "Blogs"),
            (None, "Coo", "covers doves.", "Blogs"),
            (None, "Hoot", "Covers owls.", "Blogs"),
        ],
    ),
    "a table with plain names": (
        """
        | Title | About | Year |
        |---|---|---|
        | Beaks | Shapes | [2031](https://b.example) |
        | Claws | Like [beaks](https://c.example) | 2032 |
        """,
        [(None, "Beaks", "Shapes", "")],
    ),
    "star counts": (
        """
        - [a](GH/a/a) - Flies (387★).
        - [b](GH/a/b) - ⭐ 12k+ stars — Flies.
        - [c](GH/a/c) - Flies at 30 ☆`1,204`
        """,
        [("a/a", "a", "Flies.", ""), ("a/b", "b", "Flies.", ""), ("a/c", "c", "Flies at 30", "")],
    ),
    "links around a description": (
        """
        - [a](GH/a/a) - [demo](https://d.example) - Flies. [Docs](https://e.example).
        - [b](GH/a/b) - [Wren](https://w.example)-like song.
        """,
        [("a/a", "a", "Flies.", ""), ("a/b", "b", "Wren-like song.", "")],
    ),
    "mistakes and links to itself": (
        f"- [a](github.com/a/a)\n- [b](GH/GH/a/b)\n- [me](GH/{REPO}/issues)\n- [c](../../../c)",
        [("a/a", "a", None, ""), ("a/b", "b", None, ""), ("me/c", "c", None, "")],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout):
    markdown, expected = LAYOUTS[layout]
    assert rows(render(dedent(markdown))) == expected


def test_a_mention_has_only_its_own_text():
    mention = links(render("## S\n- [a](GH/a/a) - Like [b](GH/a/b)."))[1]
    assert mention == Link("a/b", f"{GH}/a/b", "mention", "b", None, ("S",))


@pytest.mark.parametrize(
    ("headings", "section"),
    [
        ("# My list\n## A\n#### B", ("A", "B")),
        ("## A\n### B\n## C", ("C",)),
        ("# Awesome Things\n# A\n## B", ("A", "B")),
        ("## Awesome Things\n### A", ("A",)),
        ("# A\n## B\n%\n# C", ("A", "B")),
        ("## Contents\n### A", ("A",)),
        ("## [↑](#top) A\n### B [Back ⇈](#a)", ("A", "B")),
        ("---\ntitle: Things\n---\n### A", ("A",)),
        ("\ufeff---\r\ntitle: Things\r\n---\r\n### A", ("A",)),
        ("---\nNote: new\n## A\n%\n---\n", ("A",)),
        ("<h2>🎵 C# (12) <a href='#top'>↑</a></h2>\n", ("C#",)),
    ],
)
def test_section_path(headings, section):
    entry = "\n- [a](GH/a/a)\n"
    markdown = headings.replace("%", entry) if "%" in headings else headings + entry
    assert links(render(markdown))[0].section == section


def test_githubs_markup_and_plain_markdown_agree():
    markdown = (
        "## :tada: Birds\n### [dove](GH/a/dove)\n![s](GH/a/pics/raw/main/s.svg)\n\nCoos. :+1:\n"
        "## Sea\n| Name | About |\n|-|-|\n| :fire: [auk](GH/a/auk) | Dives |"
    )

    def heading(level, text):
        permalink = '<a class="anchor" href="#x"><svg><path d="M0"></path></svg></a>'
        return f'<div class="markdown-heading"><h{level}>{text}</h{level}>{permalink}</div>'

    html = (
        heading(2, "<g-emoji>🎉</g-emoji> Birds")
        + heading(3, f'<a href="{GH}/a/dove">dove</a>')
        + f'<p><a target="_blank" href="{GH}/a/pics/raw/main/s.svg">'
        + f'<img src="{GH}/a/pics/raw/main/s.svg"></a></p><p>Coos. 👍</p>'
        + heading(2, "Sea")
        + "<markdown-accessiblity-table><table><tr><th>Name</th><th>About</th></tr>"
        + f'<tr><td>🔥 <a href="{GH}/a/auk">auk</a></td><td>Dives</td></tr>'
        + "</table></markdown-accessiblity-table>"
    )
    assert read_repository(json_page(html)).readme.links == read_markdown(markdown).readme.links


words = st.lists(st.sampled_from(["Red", "kite", "C++", "v2", "鹤"]), min_size=1, max_size=4).map(
    " ".join
)


@quick
@given(
    title=words,
    description=words,
    before=st.sampled_from(["", ":tada: ", "🔥 ", "![i](i.png) ", "[12] "]),
    separator=st.sampled_from([" - ", " – ", " — ", ": ", "：", " ", " (⭐ 2K) - "]),
    after=st.sampled_from(["", " [![b](b.svg)](GH/a/a/actions)", " ([Demo](https://d.example))"]),
)
def test_ornaments_never_reach_the_entry(title, description, before, separator, after):
    markdown = f"- {before}[{title}](GH/a/a){separator}{description}{after}"
    assert rows(render(markdown)) == [("a/a", title, description, "")]


TAGS = "ul li p h1 h2 table tr td th dl dt dd details summary code pre article script b".split()  # noqa: SIM905
soup = st.lists(
    st.sampled_from(
        [f"<{tag}>" for tag in TAGS]
        + [f"</{tag}>" for tag in TAGS]
        + [f'<a href="{GH}/a/a">', f'<a href="{GH}/a/b\x1b">b</a>', '<a href="https://s.example">']
        + ["</a>", "<br>", "<img>", "<!-- c -->", " - ", "(", ")", "[", "]", ".", "Source", "word"]
        + ["\0", "\x1b", "&#27;", "\x9b", "\u202e", "\ud800", "&#xD801;", "\n", "🎉"]
    ),
    max_size=60,
).map("".join)


@settings(quick, max_examples=300)
@given(soup)
def test_any_markup_gives_clean_distinct_rows(html):
    readme = read_sub_page(build_sub_page(html), REPO)
    identities = [(link.url, link.section) for link in readme.links]
    assert len(set(identities)) == len(identities)
    texts = [readme.text]
    for link in readme.links:
        texts += [link.url, link.title or "", link.description or "", *link.section]
    for text in texts:
        assert text.isprintable()
        assert text == " ".join(text.split())


@pytest.mark.parametrize(
    ("markdown", "homepage"),
    [
        ("- [Fern](https://fern.test) - A wiki. ([Source Code](GH/fi/fern))", "https://fern.test"),
        ("- [Fern](https://fern.test) - A wiki.\n  - [GitHub](GH/fi/fern)", "https://fern.test"),
        ("- [Fern](GH/fi/fern) - A wiki. [Website](https://fern.test)", "https://fern.test"),
        ("|Name|Repo|\n|-|-|\n|[Fern](https://fern.test)|[x](GH/fi/fern)|", "https://fern.test"),
        ("- [Fern](GH/fi/fern) - Like [Moss](https://moss.test). [Demo](https://d.test)", None),
        ("- [Fern](https://fern.test) - A wiki.", None),
    ],
)
def test_an_entry_with_a_repository_keeps_its_own_site(markdown, homepage):
    assert [link.homepage for link in links(render(markdown))] == [homepage]
