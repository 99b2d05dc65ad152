"""Entries that don't open with their link, and the look-alikes that are no entries."""

import pytest

from tests.extract.github.samples import read_markdown

NEIGHBOUR = "\n- [Moss](https://moss.example)"


def entries(markdown):
    """Each entry but Moss, as (site or repository, title, description). "@" is "https://"."""
    markdown = f"# Awesome{NEIGHBOUR}\n## More{NEIGHBOUR}\n## Plants\n{markdown}"
    return [
        (link.target or link.url.removeprefix("https://"), link.title, link.description)
        for link in read_markdown(markdown.replace("@", "https://")).readme.links
        if link.kind == "entry" and link.title != "Moss"
    ]


@pytest.mark.parametrize(
    ("item", "title", "description"),
    [
        ("Ann's talk on [Growing ferns](@f.example)", "Growing ferns", None),
        ("Ferns on [Twitter](@f.example)", "Ferns on Twitter", None),
        ("Daily - News that is tagged [fern](@f.example).", "Daily", "News that is tagged fern."),
        ("Fern [🔗](@f.example) - A wiki.", "Fern", "A wiki."),
        ("[![logo](f.png)](@f.example) Fern - A wiki.", "Fern", "A wiki."),
        ("[![Fern](f.png)](@f.example) - A wiki.", "Fern", "A wiki."),
        ("**On ferns**\n\n  Ann Wren, 2030. [[Paper](@f.example)]", "On ferns", "Ann Wren, 2030."),
        ("On ferns\n  - @f.example", "On ferns", None),
        ("[On ferns](ferns.pdf) - A talk. ([slides](@f.example))", "On ferns", "A talk."),
        ("[Moss](@m.example)\n  - Phones: [Fern](@f.example)", "Fern", None),
        ("[Moss](@m.example)\n  - On ferns [[pdf]](@f.example)", "On ferns", None),
    ],
)
def test_item(item, title, description):
    assert entries(f"- {item}{NEIGHBOUR}") == [("f.example", title, description)]


@pytest.mark.parametrize(
    "item",
    [
        "Please read the [rules](@f.example)",
        "Drawings were made by [Ann](@f.example)",
        "Sales doubled in a single year.[1](@f.example)",
        "Spore - Its terms are [very bad](@f.example) for you.",
        "Spore - A thin wrapper for [fern](GH/a/fern)",
        "Spore [![grade](e.svg)](@f.example)",
        "[Moss](@m.example)\n  - Author: [Ann Wren](@f.example)",
        "[Moss](@m.example)\n  - Slides: [Day one](@f.example)",
        "[Moss](@m.example)\n  - It was written with [a quill](@f.example)",
    ],
)
def test_item_that_is_no_entry(item):
    assert entries(f"- {item}{NEIGHBOUR}") == []


def test_a_sentence_among_bullets_without_links_is_no_entry():
    assert entries("- Water them with [rain](@f.example)\n- Keep them dark") == []


@pytest.mark.parametrize(
    ("layout", "description"),
    [
        ("[{name}](@{name}.example) - Grows.\n", "Grows."),
        ("[{name}](@{name}.example)\n", None),
        ("{name}: @{name}.example\n\n", None),
        ("Plant: [{name}](@{name}.example)\n\n", None),
        ("### {name}\nGrows.\n\n@{name}.example\n", "Grows."),
        ("### {name}\nGrows. [Website](@{name}.example)\n", "Grows."),
        ("|Name|About|\n|-|-|\n|{name}|Grows. [Site](@{name}.example)|\n\n", "Grows."),
        ("|Name|About|\n|-|-|\n|{name}|[Grows.](@{name}.example)|\n\n", "Grows."),
        ("|Logo|About|\n|-|-|\n|[![{name}](l.png)](@{name}.example)|Grows.|\n\n", "Grows."),
    ],
)
def test_series(layout, description):
    names = ["fern", "ivy", "oak", "elm", "ash"]
    markdown = "".join(layout.format(name=name) for name in names)
    assert entries(markdown) == [(f"{name}.example", name, description) for name in names]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("[Fern](@f.example) by Ann", [("f.example", "Fern", "by Ann")]),
        ("[Fern](@f.example) A wiki.", [("f.example", "Fern", "A wiki.")]),
        ("### Fern\n[Fern](@f.example) is a wiki.", [("f.example", "Fern", "Fern is a wiki.")]),
        ("### Draw leaves with [fern](GH/a/fern)\nFast.", [("a/fern", "fern", "Fast.")]),
        ("### [Fern](@f.example)\n- Made by [Ann](@a.example)", [("f.example", "Fern", None)]),
        ("### Ferns\n[Ferns](@en.wikipedia.org/wiki/Fern) are plants.", []),
        ("The rest is at @f.example", []),
        ("[Ann](@a.example),\n[Bo](@b.example),\n[Cy](@c.example)", []),
    ],
)
def test_paragraph_or_heading(markdown, expected):
    assert entries(markdown) == expected


def test_a_picture_in_a_definition_is_a_badge():
    definition = '<dd><a href="@f.example"><img src="f.png"></a></dd>'
    assert entries(f"<dl><dt>Fern</dt>{definition}</dl>") == []


def test_brackets_around_an_icon_leave_no_space():
    assert entries("- [Fern](@f.example) - (![new](n.png)) a wiki") == [
        ("f.example", "Fern", "a wiki")
    ]
