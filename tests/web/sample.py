"""A small catalog with two passes, in which everything that a page can show occurs."""

from crawler.search.derived import refresh_storage
from tests.catalog.filling import awesome, entry, fill, gone, outside, page, renamed, repo

HOSTILE = '<img src=x onerror="document.title=1"></li><script>document.title=1</script>{{ 7*7 }}'
GUIDE = "https://guide.example/start?a=1&b=2"
WIDGETS = [f"many/widget-{number:02}" for number in range(30)]


def fill_sample(storage):
    def crawler(name, words):
        return entry(name, words, section=("Web", "Crawlers"))

    kept = [
        crawler("x/small", "A small web crawler"),
        crawler("x/spider", "Crawls the web politely."),
        crawler("x/old", "An old web crawler"),
        crawler("x/dead", "A dead web crawler"),
        entry("x/evil", HOSTILE, title=HOSTILE, section=(HOSTILE,)),
        outside(GUIDE, "Field guide", "Where to begin " + "w" * 200),
    ]
    facts = {"language": "Go", "topics": ["scraping"], "pushed_at": "2020-01-02T00:00:00Z"}
    fill(
        storage,
        awesome("a/list", [*kept, "x/dropped"], description="Things for the web"),
        awesome("b/list", [crawler("x/spider", "crawls the web politely"), *WIDGETS]),
        awesome("c/list", [crawler("x/spider", "The one I use")]),
        repo("x/spider", stars=1000, **facts),
        repo("x/small", stars=5, archived=True, pushed_at="2026-01-02T00:00:00Z"),
        repo("x/evil", description=HOSTILE, homepage="javascript:alert(1)", topics=[HOSTILE]),
        repo("x/old"),
        repo("x/dead"),
        page("https://site.example/tea", "Brewing tea", "Oolong wants cooler water."),
    )
    with storage.catalog() as db:
        db.execute("UPDATE star_history SET day = '2026-05-01'")
    fill(
        storage,
        awesome("a/list", [*kept, entry("x/fresh", "A fresh parser")], description="Things"),
        repo("x/spider", stars=1500, **facts),
        renamed("x/old", "x/new"),
        repo("x/new"),
        gone("x/dead"),
        pass_id=2,
    )
    refresh_storage(storage)
