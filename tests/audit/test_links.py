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
    ("url", "slip"),
    [
        ("https://github.com/x/stop.", "'.' is stuck"),
        ("https://github.com/x/stop，很好", "'，很好' is stuck"),
        ("https://a.example/to\u200bol", "zero width space"),
        ("www.site.example/tool", "no https://"),
        ("github.com/x/y", "no https://"),
        ("site.org", "no https://"),
        ("hhttps://a.example/", "mistyped"),
        ("https;//a.example/", "mistyped"),
        ("https//a.example/", "mistyped"),
        ("https://github.com/https://github.com/x/y", "twice"),
        ("http://https://a.example/", "twice"),
        ("[y](https://a.example/)", "pasted"),
        ("https://a.example:port/", "no browser"),
        ("", "empty"),
    ],
)
def test_a_slip_is_malformed(seen_at_once, url, slip):
    ((kind, detail),) = seen_at_once(f"[tool]({url})")
    assert kind == "malformed"
    assert slip in detail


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
        fix_file(tmp_path / "README.md", text, [moved])
    assert (tmp_path / "README.md").read_text() == "edited"
