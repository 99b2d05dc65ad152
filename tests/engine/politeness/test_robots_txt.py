import pytest

from crawler.engine.politeness.robots import MAX_BYTES, Rules

US = "awesome-crawler/0.1.0 (+ann@example.org)"


def allowed(text, agent=US, encoding="utf-8"):
    rules = Rules(text.replace(" | ", "\r\n").encode(encoding), agent)
    return "".join(path for path in "abé" if rules.allow(f"http://h.example/{path}"))


@pytest.mark.parametrize(
    "text",
    [
        "User-agent: awesome-crawler | Content-Signal: ai-train=no | User-agent: x | Disallow: /a",
        "User-agent: awesome-crawler | Sitemap: http://h.example/s | User-agent: x | Disallow: /a",
        "User-agent: awesome-crawler | Crawl-delay: 1 |  | User-agent: x | Disallow: /a",
        "User-agent: * | Disallow: /b | User-agent: awesome-crawler/0.1.0 | Disallow: /a",
        f"User-agent: * | Disallow: /b | User-agent: {US} | Disallow: /a",
        "user agent AWESOME-Crawler* # us | Dissalow: /a | User-agent: * | Disallow: /b",
        "User-agent: awesome | User-agent: crawler | Disallow: /b | User-agent: * | Disallow: /a",
        "User-agent: awesome-crawler-2 | Disallow: /b | User-agent: * all | Disallow: /a",
        "User-agent: awesome-crawler | Disallow: | User-agent: x | Disallow: /b"
        " | User-agent: awesome-crawler/2 | Disallow: /a",
        "Disallow: /b | User-agent: | Disallow: /b | User-agent: * | Disallow: /a",
    ],
)
def test_our_group_is_chosen_by_the_product_token(text):
    assert allowed(text) == "bé"


def test_a_group_with_no_rules_allows_everything():
    assert allowed("User-agent: * | Disallow: / | User-agent: awesome-crawler") == "abé"


def test_a_delay_is_for_the_names_just_above_it():
    text = b"User-agent: *\nCrawl-delay: 2\nUser-agent: slow\nCrawl-delay: 90\nSitemap: /map.xml"
    assert (Rules(text, US).delay, Rules(text, "Slow/1").delay) == (2, 90)
    assert Rules(text, US).sitemaps == ["/map.xml"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_editors_save_it(encoding):
    assert allowed("User-agent: * | Disallow: /é", encoding=encoding) == "ab"


def test_a_rule_that_the_limit_cuts_is_dropped():
    start, cut = "User-agent: *\nDisallow: /a\n", "\nDisallow: /"
    assert allowed(start.ljust(MAX_BYTES - len(cut), "#") + cut + "b\n") == "bé"
