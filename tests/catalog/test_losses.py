"""Which answers a refresh believes, with no crawl."""

import pytest

from crawler.catalog.batch import Batch
from crawler.catalog.losses import screen
from crawler.catalog.passes import mark_finished, settle_losses
from crawler.catalog.results import Content, FetchResult, Outlink
from crawler.catalog.writer import write_results
from crawler.changes import changes_of_pass
from crawler.urls.github import blob_url
from tests.catalog.filling import FETCHED_AT, awesome, gone, page, repo, sub_page
from tests.catalog.passes import compare_pages

LIST = "ann/awesome"
URLS = [f"https://blog.example/{number}" for number in range(12)]
HOUR = 3600
ARTICLE = " ".join(f"word{number}" for number in range(100))


def refresh(db, *results, confirm_after=0):
    """A commit for each result. Returns how many are unconfirmed, and the kinds of news."""
    pass_id = db.value("INSERT INTO passes (job, started_at) VALUES ('job', 0) RETURNING id")
    with db.transaction():
        batch = Batch(db, pass_id, db.now())
        for result in results:
            write_results(batch, screen(db, [result], pass_id, confirm_after))
            batch.finish()
        settle_losses(batch)
        mark_finished(batch)
    compare_pages(db, pass_id)
    query = "SELECT count(*) FROM held_answers WHERE pass_id = ? AND state = 'unconfirmed'"
    return db.value(query, pass_id), [c.change for c in changes_of_pass(db, pass_id)]


def records(db):
    tables = ("pages", "texts", "repos", "links", "renames")
    return [db.rows(f"SELECT * FROM {table} ORDER BY 1") for table in tables]


def post(url):
    return page(url, f"Post {url}", f"Short text of {url}")


def redirect(url, target, status):
    content = Content(url, FETCHED_AT, outlinks=[Outlink(target, step=0)])
    return FetchResult(url, "page", 1, outcome="moved", status=status, content=content)


def closed(result):
    result.content.is_closed = True
    return result


def entries(count):
    return [f"x/{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("answer", "news"),
    [
        (lambda url: page(url, "Back soon", f"Sorry, {url} is resting"), "changed"),
        (lambda url: page(url, f"Post {url}", "Under maintenance"), "changed"),
        (lambda url: page(url, None), "changed"),
        (lambda url: gone(url, "page"), "gone"),
        (lambda url: redirect(url, f"https://blog.example/login?next={url}", 301), "renamed"),
    ],
    ids=["one title", "one text", "empty", "404", "301"],
)
def test_a_wholesale_loss_is_taken_only_when_it_holds(db, answer, news):
    refresh(db, *map(post, URLS))
    before = records(db)
    assert refresh(db, *map(answer, URLS)) == (len(URLS), [])
    assert records(db) == before
    assert refresh(db, *map(post, URLS)) == (0, [])
    assert refresh(db, *map(answer, URLS)) == (len(URLS), [])
    unconfirmed, changes = refresh(db, *map(answer, URLS))
    assert (unconfirmed, set(changes)) == (0, {news})
    assert db.rows("SELECT DISTINCT state FROM held_answers") == [("accepted",)]


def test_ordinary_changes_show_in_one_pass(db):
    refresh(db, *map(post, URLS), awesome(LIST, entries(20)), repo("x/0"))
    unconfirmed, changes = refresh(
        db,
        *(page(url, f"New title of {url}", f"Other words: {url[::-1]}") for url in URLS[:8]),
        gone(URLS[8], "page"),
        *(redirect(url, f"{url}/new", 301) for url in URLS[9:]),
        awesome(LIST, entries(12)),
        gone("x/0"),
    )
    assert unconfirmed == 0
    assert sorted(changes) == ["changed"] * 8 + ["gone"] * 2 + ["removed"] * 8 + ["renamed"] * 3


def test_an_edit_of_a_page_with_several_urls_is_not_wholesale(db):
    refresh(db, *(page(url, "Old", "Same old") for url in URLS))
    assert refresh(db, *(page(url, "New", "Same new") for url in URLS)) == (0, ["changed"])


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (closed(page(URLS[0], "Post", ARTICLE)), page(URLS[0], "Post", ARTICLE[:500])),
        (page(URLS[0], "Post", ARTICLE), page(URLS[0], "Post", "Log in to read on")),
        (page(URLS[0], "Post", ARTICLE), page(URLS[0], "One moment", "Checking you. " * 60)),
        (awesome(LIST, entries(100)), awesome(LIST, entries(10))),
        (awesome(LIST, entries(2)), repo(LIST)),
        (repo("x/0", text="Hello"), repo("x/0")),
        (sub_page(LIST, "more.md", entries(30)), sub_page(LIST, "more.md", [])),
    ],
    ids=["cut", "shrunk", "replaced", "short list", "no list", "no README", "sub-page"],
)
def test_one_sudden_loss_is_taken_only_when_it_holds(db, good, bad):
    refresh(db, awesome(LIST, ["y/0"]), good)
    before = records(db)
    assert refresh(db, bad) == (1, [])
    assert records(db) == before
    assert refresh(db, bad)[0] == 0
    assert records(db) != before


def test_a_page_that_comes_back_after_a_holding_page_was_taken_is_no_loss(db):
    article, holding = page(URLS[0], "Post", ARTICLE), page(URLS[0], "Wait", "Checking you. " * 60)
    counts = [
        refresh(db, each)[0] for each in (article, holding, holding, holding, article, holding)
    ]
    assert counts == [0, 1, 0, 0, 0, 1]
    for each in (gone(URLS[0], "page"), holding, article):
        assert refresh(db, each, post(URLS[1]))[0] == 0
    assert db.value("SELECT title FROM pages WHERE key = ?", URLS[0]) == "Post"


def test_a_list_that_stops_leading_to_most_of_its_sub_pages(db):
    def home(paths):
        result = awesome(LIST, [], text="Contents")
        result.content.outlinks = [Outlink(blob_url(LIST, f"main/{p}"), "sub_page") for p in paths]
        return result

    paths = [f"docs/part {number}.md" for number in range(5)]
    refresh(db, home(paths), *(sub_page(LIST, path, entries(10)) for path in paths))
    assert [refresh(db, home(paths[:count]))[0] for count in (4, 1)] == [0, 1]


def test_a_temporary_redirect_never_deletes(db):
    refresh(db, post(URLS[0]))
    before, diverted = records(db), redirect(URLS[0], URLS[1], 302)
    assert [refresh(db, diverted) for _ in range(3)] == [(1, []), (0, []), (0, [])]
    assert records(db) == before


def test_a_redirect_that_leads_back_to_its_page_is_no_loss(db):
    refresh(db, post(URLS[0]))
    assert refresh(db, redirect(URLS[0], URLS[1], 302), post(URLS[0])) == (0, [])


def test_an_answer_met_twice_in_one_pass_does_not_confirm_itself(db):
    refresh(db, awesome(LIST, entries(100)))
    assert refresh(db, awesome(LIST, []), awesome(LIST, [])) == (1, [])


def test_a_seed_that_is_gone_and_so_leads_nowhere_is_no_ordinary_404(db):
    refresh(db, *map(post, URLS))
    assert refresh(db, gone(URLS[0], "page")) == (1, [])


def let_time_pass(db, seconds):
    db.execute("UPDATE held_answers SET since = since - ?", seconds)


@pytest.mark.parametrize(
    "answer",
    [
        lambda url: page(url, "Back soon", "Sorry"),
        lambda url: page(url, None),
        lambda url: gone(url, "page"),
        lambda url: redirect(url, "https://blog.example/login", 301),
        lambda url: redirect(url, "https://blog.example/login", 302),
    ],
    ids=["maintenance", "empty", "404", "301", "302"],
)
def test_a_loss_is_accepted_by_how_long_it_has_lasted_not_by_how_often(db, answer):
    def outage():
        return refresh(db, *map(answer, URLS), confirm_after=HOUR)[0]

    refresh(db, *map(post, URLS))
    before = records(db)
    assert [outage(), outage()] == [len(URLS)] * 2
    let_time_pass(db, HOUR - 60)
    assert outage() == len(URLS)
    assert records(db) == before
    let_time_pass(db, 60)
    assert outage() == 0


def test_a_good_response_starts_the_time_again(db):
    good, bad = awesome(LIST, entries(50)), awesome(LIST, [])
    refresh(db, good)
    refresh(db, bad, confirm_after=HOUR)
    let_time_pass(db, HOUR)
    refresh(db, good, confirm_after=HOUR)
    assert refresh(db, bad, confirm_after=HOUR) == (1, [])


def test_a_job_that_shares_one_page_of_an_outage_does_not_take_it_for_an_edit(db):
    refresh(db, *map(post, URLS))
    refresh(db, *(gone(url, "page") for url in URLS), confirm_after=HOUR)
    assert refresh(db, gone(URLS[0], "page"), confirm_after=HOUR) == (1, [])


def test_an_edit_during_an_outage_shows_as_soon_as_the_site_is_back(db):
    refresh(db, *map(post, URLS))
    refresh(db, *(page(url, "Back soon", "Sorry") for url in URLS), confirm_after=HOUR)
    edited = page(URLS[0], "Quite new", "Other words")
    assert refresh(db, edited, *map(post, URLS[1:]), confirm_after=HOUR) == (0, ["changed"])


def test_an_accepted_loss_does_not_vouch_for_the_next(db):
    refresh(db, awesome(LIST, entries(100)))
    assert [refresh(db, awesome(LIST, entries(n)))[0] for n in (40, 40, 10)] == [1, 0, 1]


@pytest.mark.parametrize("titles", [("Acme docs 1.1", "Acme docs 1.2"), ("Acme", "Zenith")])
@pytest.mark.parametrize("footer", ["", " Made for {}."], ids=["title alone", "text too"])
def test_a_new_title_that_all_pages_share_is_no_loss(db, titles, footer):
    def release(title):
        text = "How to use {} in six easy steps, with examples" + footer
        return [page(url, title, text.format(url, title)) for url in URLS]

    refresh(db, *release(titles[0]))
    edited = page(URLS[0], titles[1], "Wholly other words")
    assert refresh(db, edited, *release(titles[1])[1:], confirm_after=HOUR)[0] == 0
    assert db.rows("SELECT DISTINCT title FROM pages") == [(titles[1],)]
