from tests.cassettes import FOLDER, HANDLERS

REPLAY = {"DOWNLOAD_HANDLERS": HANDLERS, "CASSETTE": FOLDER / "small-list.json"}


def test_a_cassette_replays_through_scrapy_with_no_server(project):
    project.crawl("ann/awesome-things", **REPLAY)
    # A request that the cassette lacks is only a download error, which would show here.
    outcomes = project.outcomes(project.env["GITHUB_URL"])
    assert {url: each["outcome"] for url, each in outcomes.items()} == {
        "/ann/awesome-things": "ok",
        "/bo/jar": "ok",
        "/new/name": "ok",
        "/no/such": "gone",
        "/old/name": "moved",
    }
    assert project.repos()["bo/Jar"]["stars"] == 1200
    assert [link["target"] for link in project.export("links")] == ["bo/Jar", "new/name", "no/such"]


def test_a_request_that_was_not_recorded_fails(project):
    assert "BetamaxError" in project.crawl("not/recorded", code=1, **REPLAY).err
