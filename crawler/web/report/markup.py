"""HTML in which text stays text."""

from html import escape

from crawler.text import clean


class Markup(str):
    """HTML that is ours, and so is not escaped again."""


def join(*children: object) -> Markup:
    return Markup("".join(c if isinstance(c, Markup) else _escaped(c) for c in children))


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """`class_` is written class, and `aria_label` aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{join(*children)}</{name}>")


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def _escaped(value: object) -> str:
    return "" if value is None else escape(clean(str(value)))
