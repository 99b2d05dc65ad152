import pytest

from crawler.library.records import StarCount
from crawler.web.serve.layout import star_chart
from crawler.web.serve.rendering import compact, marked


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("Café <b> & cafes", ["cafe"], "[Café] &lt;b&gt; &amp; cafes"),
        ("&amp; mark", ["amp", "mark"], "&amp;[amp]; [mark]"),
        ("C, C++ and C#", ["cpp"], "C, [C++] and C#"),
        ("For .NET, not nets", ["dotnet"], "For [.NET], not nets"),
        ("On Node.js.", ["nodejs"], "On [Node.js]."),
        ("FastAPI in api-kit", ["api"], "[FastAPI] in [api]-kit"),
        ("一个网络爬虫框架", ["爬虫", "爬"], "一个网络[爬虫]框架"),
        ("a\u202eb", [], "ab"),
    ],
)
def test_marked(text, words, expected):
    assert str(marked(text, words)).replace("<mark>", "[").replace("</mark>", "]") == expected


def test_compact():
    numbers = [999, 1000, 1249, 9960, 41_300, 999_499, 999_500, 1_340_000]
    assert " ".join(map(compact, numbers)) == "999 1k 1.2k 10k 41k 999k 1M 1.3M"


@pytest.mark.parametrize(
    ("first", "last", "rise"), [(10, 500, 72), (20_000, 20_020, 1), (0, 0, 0), (500, 10, -72)]
)
def test_a_slight_gain_in_stars_looks_slight(first, last, rise):
    chart = star_chart([StarCount("2026-01-01", first), StarCount("2026-02-01", last)])
    assert round(chart.points[0][1] - chart.points[1][1]) == rise
