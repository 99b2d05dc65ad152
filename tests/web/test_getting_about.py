"""Forms, subjects, sections and pages of changes: the ways from one page to the next."""

import pytest
from parsel import Selector

from crawler.search.derived import refresh_storage
from crawler.storage import Storage
from crawler.web.serve import pages
from tests.catalog.filling import awesome, entry, fill, gone, repo
from tests.web.reading import names, page, texts

FILED = {"one/awesome-rust": "Languages", "two/awesome-go": "Languages", "a/awesome-tea": "Drinks"}
TOOLS = [f"t/tool-{number:02}" for number in range(24)]


@pytest.fixture(scope="module")
def subjects_site(open_site, tmp_path_factory):
    storage = Storage(tmp_path_factory.mktemp("subjects"))
    tools = [
        entry(name, "- Plays :video_game: games", section=("C++", "A / B")[: 1 + number % 2])
        for number, name in enumerate(TOOLS)
    ]
    fill(
        storage,
        awesome("all/lists", [entry(name, section=(field,)) for name, field in FILED.items()]),
        awesome("one/awesome-rust", [*tools, entry("t/plain", section=("C",))]),
        awesome("two/awesome-go", [TOOLS[5]], description="For gophers"),
        awesome("a/awesome-tea", [entry("t/pot", "A pot for gamse")]),
        repo(TOOLS[3], stars=900, license="MIT", pushed_at="2026-01-02T00:00:00Z"),
        repo(TOOLS[4], stars=50, license="MIT", pushed_at="2020-01-02T00:00:00Z"),
    )
    with storage.catalog() as db:
        db.execute("UPDATE links SET listed_at = '2020-01-01' WHERE target = ?", TOOLS[2])
        db.execute("UPDATE links SET listed_at = '2021-01-01' WHERE target = ?", TOOLS[9])
    refresh_storage(storage)
    with open_site(storage) as client:
        yield client


def follow(site, found, text):
    return page(site, found.xpath("//a[normalize-space()=$text]/@href", text=text).get())


def test_a_subject_is_two_taps_away_and_opens_on_its_best_and_newest(subjects_site):
    front = page(subjects_site, "/")
    assert texts(front, ".chips a") == ["Languages", "Drinks", "More"]
    subjects = follow(subjects_site, front, "Languages")
    assert texts(subjects, "#languages a") == ["go", "rust"]
    rust = follow(subjects_site, subjects, "rust")
    assert set(texts(rust, "#the-best .name")[:2]) == {"tool-03", "tool-05"}
    assert texts(rust, "#the-newest .name") == ["tool-09", "tool-02"]
    assert texts(page(subjects_site, "/subjects?q=gopher"), ".chips a") == ["go"]


def test_with_no_list_of_lists_the_front_page_has_the_subjects(site):
    chips = page(site, "/").css(".chips a::attr(href)").getall()
    assert sorted(chips) == ["/list/a/list", "/list/b/list", "/list/c/list", "/subjects"]


def test_a_section_is_whole_and_is_kept_by_sorting(subjects_site):
    whole = page(subjects_site, "/list/one/awesome-rust")
    assert whole.css("#the-entries > section::attr(id)").getall() == ["c++", "c++/a-b", "c"]
    section = follow(subjects_site, whole, "C++ 24")
    by_stars = follow(subjects_site, section, "Stars")
    assert texts(by_stars, "section h2") == ["C++", "C++ › A / B"]
    assert [texts(each, ".name")[0] for each in by_stars.css("section")] == ["tool-04", "tool-03"]
    assert names(subjects_site, "/list/one/awesome-rust?section=c") == ["plain"]


def test_a_quote_leads_to_its_section(subjects_site):
    project = page(subjects_site, f"/project/{TOOLS[1]}")
    assert texts(project, "blockquote") == ["Plays 🎮 games"]
    assert texts(follow(subjects_site, project, "C++ › A / B"), "section h2") == ["C++ › A / B"]


def test_a_section_that_went_gives_the_whole_list_and_says_so(subjects_site):
    found = page(subjects_site, "/list/one/awesome-rust?section=gone")
    assert "no longer has that section" in texts(found, ".notice")[0]
    assert len(found.css(".name")) == len(TOOLS) + 1


def test_the_filters_for_choosing(subjects_site):
    assert names(subjects_site, "/top?license=mit") == TOOLS[3:5]
    assert names(subjects_site, "/search?q=games&license=MIT&pushed_since=2025-01-01") == [TOOLS[3]]
    assert names(subjects_site, "/top?max_stars=100") == [TOOLS[4]]
    assert page(subjects_site, "/top").css("#license-values option::attr(value)").get() == "MIT"


@pytest.mark.parametrize("path", ["/search?q=crawler&", "/list/a/list?", "/changes.atom?", "/top?"])
def test_pages_ignore_what_they_do_not_know(site, path):
    assert site.get(f"{path}utm_source=a&utm_source=b&fbclid=c").status_code == 200


@pytest.mark.parametrize("path", ["/api/search?q=crawler&", "/api/link?url=a.example&"])
def test_the_api_stays_strict(site, path):
    assert site.get(f"{path}fbclid=c").json() == {"error": "There is no parameter 'fbclid' here."}


@pytest.mark.parametrize(
    ("path", "field", "typed", "note"),
    [
        ("/search?q=crawler", "min_stars", "many", "valid integer"),
        ("/search?q=crawler", "list", "no/such", "not in the catalog"),
        ("/search?q=crawler", "language", "cobol", "has the language cobol"),
        ("/top?kind=all", "pushed_since", "lately", "when 'lately' is"),
        ("/changes?q=crawler", "since", "soon", "when 'soon' is"),
    ],
)
def test_a_slip_keeps_the_form(site, path, field, typed, note):
    found = Selector(site.get(f"{path}&topic=scraping&{field}={typed}").text)
    assert found.css("[aria-invalid]").attrib["name"] == field
    assert found.css("[aria-invalid]").attrib["value"] == typed
    assert found.css("[name=topic]").attrib["value"] == "scraping"
    assert note in texts(found, f"#{field}-slip")[0]


def test_did_you_mean_is_a_link(subjects_site):
    found = Selector(subjects_site.get("/search?q=games&list=awesome-rustt").text)
    assert texts(found, ".slip")[0].count("Did you mean") == 1
    mended = follow(subjects_site, found, "one/awesome-rust")
    assert texts(mended, ".count") == ["24 results"]


def test_a_search_says_how_it_read_the_words(subjects_site):
    corrected = page(subjects_site, "/search?q=gamse")
    assert texts(corrected, ".notice b") == ["game"]
    assert texts(follow(subjects_site, corrected, "gamse"), ".name") == ["t/pot"]
    assert texts(page(subjects_site, "/search?q=knitting+games"), ".notice b") == ["knitting"]


def test_a_sites_page_shows_its_matching_passage(site):
    assert texts(page(site, "/search?q=oolong"), ".description") == ["Oolong wants cooler water."]


def test_the_json_link_keeps_the_page(site):
    second = page(site, "/search?q=widget&page=2")
    results = site.get(second.xpath("//footer/a[.='JSON']/@href").get()).json()["results"]
    assert [hit["repo"] for hit in results] == texts(second, ".name") != []


def test_a_page_of_changes_says_when_it_cuts_a_list(site, monkeypatch):
    monkeypatch.setattr(pages, "CHANGE_ROWS", 1)
    assert texts(page(site, "/changes"), "h3") == [
        "a/list 1 added, 1 removed; 1 of them on this page"
    ]
    assert texts(page(site, "/changes?kind=removed"), "h3") == ["a/list 1 removed"]


def test_minutes_are_not_taken_for_months_in_silence(site):
    assert texts(page(site, "/changes?since=1m"), ".notice a") == ["1mo"]


def test_each_operation_of_the_api_has_an_example(site):
    examples = page(site, "/api/").css(".example a::attr(href)").getall()
    assert [site.get(example).status_code for example in examples] == [200] * 9


def test_a_dropped_project_has_a_page(site):
    found = follow(site, page(site, "/changes?kind=removed"), "x/dropped")
    assert texts(found, "h1") == ["x/dropped"]
    assert texts(found, "#drops .place")[0].startswith("Dropped from a/list › Tools on ")
    assert texts(page(site, "/search?q=alternative+to+x/dropped"), ".quotes a")[0] == "a/list"


def test_no_change_leads_to_a_page_that_is_missing(open_site, tmp_path):
    storage = Storage(tmp_path)
    inside = entry("x/kept", title="Guide", path="/wiki/Guide")
    fill(storage, awesome("a/list", ["x/kept", inside]))
    fill(storage, awesome("a/list", ["x/kept", "x/brief"]), repo("x/brief"), pass_id=2)
    fill(storage, gone("x/brief"), pass_id=3)
    refresh_storage(storage)
    with open_site(storage) as site:
        targets = page(site, "/changes").css(".name::attr(href)").getall()
        assert len(targets) == 3
        assert all(site.get(each).is_success for each in targets if each.startswith("/"))
