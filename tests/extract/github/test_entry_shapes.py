"""The made-up lists of `../shared/corpus/entry-shapes.json`, one for each kind of misreading."""

import json

import pytest

from tests.extract.github.samples import SHARED, read_markdown

FILE = SHARED / "corpus" / "entry-shapes.json"
SHAPES = json.loads(FILE.read_bytes()) if FILE.exists() else []


@pytest.mark.skipif(not SHAPES, reason="no ../shared/corpus")
@pytest.mark.parametrize("shape", SHAPES or [{"kind": "any"}], ids=lambda shape: shape["kind"])
def test_shape(shape):
    links = read_markdown(shape["markdown"], shape["repo"]).readme.links
    assert shape["expected"] == [
        {"url": url, "title": title, "description": description, "section": list(section)}
        for _, url, kind, title, description, section, *_ in links
        if kind == "entry"
    ]
