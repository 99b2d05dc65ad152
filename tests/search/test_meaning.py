import shutil
import sys

import pytest

from crawler.errors import BadUsage, CrawlerError
from crawler.search import semantic
from tests.catalog.filling import fill, gone, repo
from tests.search.entries import names

pytest.importorskip("onnxruntime")
THINGS = {
    "x/one": "Removes the backdrop of a picture",
    "x/two": "A relational database engine",
    "x/three": "Recipes for baking bread",
}
NEED = "erase photo background"
on_sqlite = pytest.mark.parametrize("database_url", [None])


@pytest.fixture
def filled(add):
    add(*(repo(name, description=text) for name, text in THINGS.items()))


def test_meaning_finds_what_shares_no_word(filled, add, catalog):
    assert catalog.search(NEED) == []
    assert catalog.embed() == 3
    assert names(catalog.search(NEED)) == ["x/one"]
    assert catalog.search(NEED, by_meaning=False) == catalog.search(NEED, min_stars=101) == []

    add(repo("x/new", description="Background jobs"), gone("x/one"))
    assert names(catalog.search(NEED)) == ["x/new"]
    add(repo("x/two", description=THINGS["x/one"]), repo("x/three", description=THINGS["x/three"]))
    assert (catalog.embed(), catalog.embed()) == (2, 0)
    assert "x/two" in names(catalog.search(NEED))


@on_sqlite
def test_a_stopped_run_goes_on_from_there(filled, catalog, monkeypatch):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(semantic, "KEYS_PER_TRANSACTION", 2)
    with pytest.raises(KeyboardInterrupt):
        catalog.embed(progress=stop)
    assert catalog.embed() == 1


@on_sqlite
def test_a_model_in_a_folder(filled, catalog, notes, tmp_path):
    from huggingface_hub import hf_hub_download

    folder = tmp_path / "model"
    folder.mkdir()
    catalog.embed()
    with pytest.raises(CrawlerError, match=r"has no tokenizer\.json"):
        catalog.embed(str(folder))
    with pytest.raises(BadUsage, match="neither a folder"):
        catalog.embed("./missing")
    assert catalog.embed() == 0
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(hf_hub_download(semantic.DEFAULT_MODEL, file), folder)
    assert catalog.embed(str(folder)) == 3
    shutil.rmtree(folder)
    assert names(catalog.search("bread")) == ["x/three"]
    assert notes[0].startswith("Searching by words alone. Can't load the model")


@on_sqlite
def test_without_the_extra(filled, catalog, notes, monkeypatch):
    catalog.embed()
    monkeypatch.setitem(sys.modules, "crawler.search.model", None)
    assert names(catalog.search("bread")) == ["x/three"]
    assert "semantic extra" in notes[0]
    with pytest.raises(CrawlerError, match="semantic extra"):
        catalog.embed()


def test_the_commands(project):
    fill(project.storage(), *(repo(name, description=text) for name, text in THINGS.items()))
    assert "Embedded 3 records" in project.run("embed").err
    assert project.run("search", NEED, "--json").records()[0]["repo"] == "x/one"
