import pytest

from crawler.errors import BadUsage
from crawler.filters import drop_fragment, skip_assets
from crawler.scope.filter_chain import FilterChain

URL = "https://a.example/a"


def test_the_chain_stops_at_the_first_rejection():
    seen = []
    chain = FilterChain([drop_fragment, skip_assets, seen.append])
    assert chain.apply(f"{URL}.png#x") == (
        f"{URL}.png",
        "drop_fragment",
        "skip_assets",
        "a .png file",
    )
    assert chain.apply(f"{URL}#x") == (URL, "drop_fragment", None, None)
    assert seen == [URL]


def test_patterns_see_the_filtered_url_and_exclude_wins():
    chain = FilterChain([drop_fragment], include=["/a$", "/ab"], exclude=["b$"])
    verdicts = [chain.apply(URL + end).rejected_by for end in ("#b", "b", "c")]
    assert verdicts == [None, "exclude", "include"]


def test_a_bad_pattern_is_bad_usage():
    with pytest.raises(BadUsage, match=r"exclude pattern '\('"):
        FilterChain([], exclude=["("])


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda url: 1 / 0, "raised ZeroDivisionError: division by zero"),
        (lambda url: False, "returned False"),
        (lambda url: "too long", "returned 'too long'"),
    ],
)
def test_a_broken_filter_rejects_that_url(function, reason):
    filtered = FilterChain([function]).apply(URL)
    assert filtered.rejected_by == "<lambda>"
    assert filtered.reason.startswith(reason)
