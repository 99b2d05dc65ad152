from tests.catalog.filling import fill, page


def test_a_page_with_no_twin_digest_is_compared_with_no_other(storage, db):
    pages = [page(f"https://s.example/{path}", "T", "same") for path in ("a", "bb", "ccc", "dddd")]
    pages[0].content.twin_digest = pages[3].content.twin_digest = ""
    fill(storage, *pages)
    urls = [url for (url,) in db.rows("SELECT url FROM distinct_pages ORDER BY url")]
    assert urls == [f"https://s.example/{path}" for path in ("a", "bb", "dddd")]
