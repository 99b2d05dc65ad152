import pytest

from crawler.urls import link_key


@pytest.mark.parametrize(
    "url",
    [
        "http://kettle.example/tea",
        "https://WWW.Kettle.Example/tea/",
        " https://kettle.example:443/tea?utm_source=list#/",
    ],
)
def test_spellings_of_one_link_share_a_key(url):
    assert link_key(url) == "//kettle.example/tea"


def test_other_places_have_other_keys():
    places = ["", "/tea", "/Tea", "/tea?id=1", "/tea?id=2", "/tea#green", ":8080/tea"]
    assert len({link_key(f"https://kettle.example{place}") for place in places}) == len(places)


@pytest.mark.parametrize("text", ["mailto:a@kettle.example", "javascript:1", "a/b", "http://[", ""])
def test_only_web_addresses_have_a_key(text):
    assert link_key(text) is None
