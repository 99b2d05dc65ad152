import pytest

from crawler.audit.findings import Finding
from crawler.audit.fix import fix_file
from crawler.audit.links import read_markdown
from crawler.errors import BadUsage, CrawlerError

EVERY_FORM = """\
\ufeff# Title
A paragraph
over [two](https://a.example/one "title") lines, `[code](https://no.example/)`
and https://a.example/bare, www.a.example/www and <https://a.example/angle>.

```
[fenced](https://no.example/) https://a.example/one
```

    https://no.example/indented

<!-- https://no.example/comment -->
<p>
  <a href=https://a.example/raw?x=1&amp;y=2><img src='logo.png'></a>
</p>

| Name | Use |
|---|---|
| [cell](https://a.example/a\\_(b)) | [again](https://a.example/one) |

- [https://a.example/label] and [é](<https://a.example/é é>)

[https://a.example/label]:
  https://a.example/defined
[unused]: https://no.example/
"""


def read(text):
    return read_markdown(text, "ann/list", "main/README.md", ())


@pytest.fixture
def seen_at_once(audit):
    """The findings that need no request."""
    return lambda text: [(each.kind, each.detail) for each in audit(text).findings]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_link_outside_code_has_its_line_and_its_own_spelling(line_end):
    text = EVERY_FORM.replace("\n", line_end)
    links = read(text).links
    assert [(link.line, link.source) for link in links] == [
        (3, "https://a.example/one"),
        (4, "https://a.example/bare"),
        (4, "www.a.example/www"),
        (4, "https://a.example/angle"),
        (14, "https://a.example/raw?x=1&amp;y=2"),
        (14, "logo.png"),
        (19, "https://a.example/a\\_(b)"),
        (19, "https://a.example/one"),
        (24, "https://a.example/defined"),
        (21, "https://a.example/é é"),
    ]
    assert all(text.startswith(link.source, link.offset) for link in links)


def test_an_entry_is_told_from_a_mention_of_the_same_url():
    jar = "https://github.com/bo/jar"
    text = f"# L\n## A\n- [moss](https://github.com/cy/moss) - Like [jar]({jar}).\n- [jar]({jar})\n"
    found = [(link.line, link.is_entry) for link in read(text).links if link.href == jar]
    assert found == [(3, False), (4, True)]


@pytest.mark.parametrize(
    ("url", "slip", "cure"),
    [
        ("https://github.com/x/stop,", "',' is stuck", "https://github.com/x/stop"),
        ("https://github.com/x/stop，很好", "'，很好' is stuck", None),
        ("https://a.example/to\u200bol", "zero width space", "https://a.example/tool"),
        ("https://a.example/?v=1%e2%80%8b", "zero width space", "https://a.example/?v=1"),
        ("www.site.example/tool", "no https://", "https://www.site.example/tool"),
        ("github.com/x/y", "no https://", "https://github.com/x/y"),
        ("site.org", "no https://", "https://site.org"),
        ("hhttps://a.example/", "mistyped", "https://a.example/"),
        ("https;//a.example/", "mistyped", "https://a.example/"),
        ("http//a.example/", "mistyped", "http://a.example/"),
        ("https://github.com/https://github.com/x/y", "twice", "https://github.com/x/y"),
        ("https://github.com/github.com/x/y", "twice", "https://github.com/x/y"),
        ("http://https://a.example/", "twice", "https://a.example/"),
        ("[y](https://a.example/)", "pasted", "https://a.example/"),
        ("(https://a.example/a_(b))", "stray", "https://a.example/a_(b)"),
        ("“https://a.example/”", "stray", "https://a.example/"),
        ("https://a.example:port/", "no browser", None),
        ("", "empty", None),
    ],
)
def test_a_slip_is_malformed_and_mended_if_its_cure_is_sure(audit, readme, url, slip, cure):
    (finding,) = audit(f"[tool]({url})").findings
    assert (finding.kind, finding.new_url) == ("malformed", cure)
    assert slip in finding.detail
    assert len(audit(None, fix=True).findings) == (cure is None)
    assert readme.read_text() == f"[tool]({cure or url})"


U = "https://a.example/tool"


@pytest.mark.parametrize(
    ("written", "is_mended"),
    [
        (f"[Tool] ({U})", True),
        (f"[Tool]({U}", True),
        (f"[Tool]({U}]", True),
        (f"(Tool)[{U}]", True),
        (f"[Tool][{U}]", True),
        (f"[Tool]（{U}）", True),
        (f"[Tool]{U})", True),
        (f"[Tool]{{{U}}}", True),
        (f"[Tool]\n({U})", False),
        (f"[Tool]({U} name)", False),
        (f'[Tool]({U} "title)', False),
        (f"[Tool({U})", False),
        (f"Tool]({U})", False),
        (f'<a href="{U}>Tool</a>', False),
        ("[Tool](#two words)", False),
        ("[Tool] (#tools)", None),
        ("[Tool][no-such-label]", False),
        ("[Tool][No Such Label]", False),
        ("[Tool][]", False),
        ("[Tool]", False),
        (f"[Tool]({U}) ![Free][Free Icon]", False),
        (f"[Tool]({U}) by [Ann][ann]", False),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_was_meant_as_a_link_and_shows_as_text_is_malformed(
    audit, readme, written, is_mended, line_end
):
    template = "# Tools\n\n- {} - Does (some) work.\n"
    text = template.format(written).replace("\n", line_end)
    assert [(each.link.line, each.kind) for each in audit(text).findings] == [(3, "malformed")]
    assert len(audit(None, fix=True).fixed) == (is_mended is not False)
    if is_mended:
        assert readme.read_text() == template.format(f"[Tool]({U})")


def test_markdown_in_a_block_of_html_is_malformed(seen_at_once):
    ((_, detail),) = seen_at_once(f"<details>\n[Tool]({U})\n</details>\n")
    assert "blank line" in detail


@pytest.mark.parametrize(
    "written",
    [
        f"[Tool]({U}) - Reads a[i][j] and [0][1]. [Go][MIT]",
        f"[**120**星][2y] [C] [Tool]({U})",
        f"[WIP] - [Tool]({U})",
        f"[Tool]({U}) [[paper]({U}/p)][[code]({U}/c)] [PDF] (in French)",
        f"[ ] [Tool]({U})[^1]\n\n[^1]: A note.",
        f"[Mac]\n  - [Tool]({U})",
        f"`[Tool] ({U})` and \\[Tool\\]({U})",
        f"[Tool] ({U})\n\n[tool]: {U}",
        "Fixed [in 2.0] (#123)",
    ],
)
def test_other_words_in_brackets_are_not(seen_at_once, written):
    assert seen_at_once(f"- {written}\n") == []


@pytest.mark.parametrize(
    "markup",
    [
        '<picture><source media="(prefers-color-scheme: dark)" srcset="{}"></picture>',
        '<img src="here.png" srcset="here.png 1x,{} 2x">',
        '<video src="here.png" poster="{}"></video>',
        '<video><source src="{}"></video>',
        '<code><img src="{}"></code>',
        "![a][picture]\n\n[picture]: {}#gh-dark-mode-only",
    ],
)
def test_every_way_to_show_a_picture_is_checked(seen_at_once, tmp_path, markup):
    (tmp_path / "here.png").touch()
    assert seen_at_once(markup.format("here.png")) == []
    assert seen_at_once(markup.format("lost.png")) == [("gone", "no such file")]


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/x/y.git",
        "https://github.com/x/y.js//actions",
        "https://en.wikipedia.example/wiki/Inc.",
        "https://fa.wikipedia.example/wiki/a\u200cb",
        "https://web.archive.example/web/1/https://a.example/",
        "https://https.example/",
        "ftp://a.example/file",
        "mailto:ann@a.example",
        "#",
        "#readme",
    ],
)
def test_what_only_looks_like_a_slip_is_none(seen_at_once, url):
    assert seen_at_once(f"[tool]({url})") == []


def test_anchors_are_made_as_github_makes_them(seen_at_once):
    headings = "# C++ & `Co_de`\n# Twice\n# Twice\n# 🎉 Été\n# ⚙️ Gear\n<a name='Own'></a>\n\n"
    good = ["c--co_de", "twice", "TWICE-1", "-été", "-%C3%A9t%C3%A9", "%EF%B8%8F-gear", "Own"]
    assert seen_at_once(headings + " ".join(f"[a](#{each})" for each in good)) == []
    assert seen_at_once(f"{headings}[a](#twice-2) [b](#other)") == [
        ("gone", "no such anchor; the nearest is #twice-1"),
        ("gone", "no such anchor"),
    ]


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("[a](#instalation)", "[a](#installation)"),
        ("[a](#q&a)", "[a](#q--a)"),
        ("[Installation](#setup)", "[Installation](#installation)"),
        ("[a](README.md#installations)", "[a](README.md#installation)"),
        ("[a](#python-2)", "[a](#python-2)"),
        ("[a](#parserz)", "[a](#parserz)"),
    ],
)
def test_an_anchor_is_mended_only_if_it_can_mean_no_other(audit, readme, written, mended):
    headings = "# Installation\n# Q & A\n# Python 3\n# Parser\n# Parsers\n"
    assert "the nearest is" in audit(headings + written).findings[0].detail
    audit(None, fix=True)
    assert readme.read_text() == headings + mended


def test_relative_links_are_checked_on_disk(seen_at_once, tmp_path):
    (tmp_path / "node.js").mkdir()
    (tmp_path / "node.js" / "a b.md").write_text("# Usage")
    good = ["node.js", "node.js/a%20b.md#usage", "/node.js/a%20b.md?plain=1", "./README.md"]
    assert seen_at_once(" ".join(f"[a]({each})" for each in good)) == []
    bad = ["node.js/b.md", "node.js/a%20b.md#none", "x" * 5000, "a%00b", "../../issues"]
    found = seen_at_once(" ".join(f"[a]({each})" for each in bad))
    assert [kind for kind, _ in found] == ["gone", "gone", "gone", "gone", "unknown"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused_by_name(audit, tmp_path, encoding):
    (tmp_path / "README.md").write_text("# Café", encoding=encoding)
    with pytest.raises(BadUsage, match="Save the file as UTF-8"):
        audit(None)


def test_a_file_that_was_edited_meanwhile_is_not_overwritten(tmp_path):
    text = "[a](https://old.example/)"
    moved = Finding("moved", read(text).links[0], "", new_url="https://new.example/")
    (tmp_path / "README.md").write_text("edited")
    with pytest.raises(CrawlerError, match="changed while"):
        fix_file(tmp_path / "README.md", read(text), [moved])
    assert (tmp_path / "README.md").read_text() == "edited"
