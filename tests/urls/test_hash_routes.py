import pytest

from crawler.urls import distinct_routes, drop_anchor

SITE = "https://example.org/"


@pytest.mark.parametrize(
    ("fragment", "kept"),
    [("#top", ""), ("#/", ""), ("#!/", ""), ("#/a#top", "#/a"), ("#!/a?b=1", "#!/a?b=1"), ("", "")],
)
def test_only_a_route_is_kept(fragment, kept):
    assert drop_anchor(SITE + fragment) == SITE + kept


def test_docsifys_names_for_a_page_are_one_page_but_only_in_docsify():
    names = ["#/a", "#/a.md", "#/a?id=top", "#/README", "#/?id=top", "#/b/README", "#/NOTREADME"]
    routes = [SITE + name for name in names]
    expected = [SITE + name for name in ("#/a", "#/b/", "#/NOTREADME")]
    assert distinct_routes(routes, b"<script>window.$docsify = {}</script>") == expected
    assert distinct_routes(routes, b"<div id=app></div>") == routes
