import pytest

from crawler.text import clean


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  a\r\n\tb\xa0 c\u2028d ", "a b c d"),
        ("\x1b[2Jred\x07\x00\x9b", "[2Jred"),
        ("a \u202e b\u2066", "a b"),
        ("\u200ea\u200bb \u200f c\x1cd", "ab c d"),
        ("a\ud800b\uffff", "ab"),
        ("👩\u200d💻 می\u200cخواهم 橡子", "👩\u200d💻 می\u200cخواهم 橡子"),
    ],
)
def test_clean(text, expected):
    assert clean(text) == expected
