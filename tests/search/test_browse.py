import asyncio

import pytest

from crawler.search.derived import refresh_storage
from crawler.storage import Storage
from tests.catalog.filling import awesome, entry, fill, repo
from tests.search.entries import site

pytest.importorskip("datasette")


def test_each_box_searches_its_own_rows(tmp_path):
    from crawler.web.browse import datasette_for

    storage = Storage(tmp_path)
    fill(
        storage,
        awesome("a/list", [entry("x/pot", "Boils water"), site("https://urn.test", "Boiler")]),
        awesome("b/list", [entry("x/pot", "Shiny")]),
        repo("x/pot", text="Descaling takes vinegar"),
    )
    refresh_storage(storage)
    client = datasette_for(storage.catalog_path).client

    def urls(view, words, column="url"):
        page = client.get(f"/catalog/{view}.json", params={"_search": words, "_shape": "array"})
        return sorted(row[column] for row in asyncio.run(page).json())

    assert urls("entries", "boiling") == ["https://github.com/x/pot", "https://urn.test"]
    assert urls("entries", "vinegar") == urls("entries", "shiny water") == []
    assert urls("projects", "descale", "repo") == urls("projects", "shiny", "repo") == ["x/pot"]
