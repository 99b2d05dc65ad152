"""Text from untrusted pages, made safe to store and to print."""

import re

# Joiners and direction marks stay: emoji, Persian and Hebrew need them.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"  # control characters that are not whitespace
    r"\u202a-\u202e\u2066-\u2069"  # bidi embeddings, overrides and isolates
    r"\ud800-\udfff\ufeff\ufffe\uffff]"  # lone surrogates, BOMs, and what XML can't hold
)


def clean(text: str) -> str:
    """Return `text` on one line, with single spaces and nothing that a terminal acts on."""
    if not text.isprintable():
        text = _UNSAFE.sub("", text)
    return " ".join(text.split())
