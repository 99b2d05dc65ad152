"""Text from untrusted pages, made safe to store and to print."""

import re

# Joiners stay: emoji and Persian need them.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f"  # control characters that are not whitespace
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # direction marks, overrides and isolates
    r"\u200b"  # the zero-width space
    r"\ud800-\udfff\ufeff\ufffe\uffff]"  # lone surrogates, BOMs, and what XML can't hold
)
_ODD_LINE_BREAK = re.compile(r"\r\n?|[\x0b\x0c\x1c-\x1f\x85]")


def clean(text: str) -> str:
    """Return `text` on one line, with single spaces and nothing that a terminal acts on."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_UNSAFE.sub("", text).split())


def without_controls(text: str) -> str:
    """Return `text` with its lines and indentation, and nothing that a terminal acts on."""
    return _UNSAFE.sub("", _ODD_LINE_BREAK.sub("\n", text))


def counted(count: int, one: str, many: str = "") -> str:
    """Return a count with its noun, such as "1 list" or "1,200 lists"."""
    if count == 1:
        return f"1 {one}"
    return f"{count:,} {many or one + 's'}"


def clipped(text: str, length: int) -> str:
    """Return `text`, cut to `length` characters with an ellipsis if it is longer."""
    if len(text) <= length:
        return text
    return f"{text[: length - 1]}…"
