import pytest

from crawler.search.names import NotInCatalog
from crawler.storage import Storage
from tests.catalog.filling import awesome, entry, gone, outside, renamed, repo
from tests.catalog.passes import run_pass
from tests.search.entries import names

DEAD = entry("old/creepy", "A web crawler with a queue", section=["Web", "Crawling"])
KEPT = [
    entry("x/shelved", "A web crawler with a queue", section=["Crawling"]),
    entry("x/spider", "Fetches sites", section=["Crawling"]),
    entry("x/moved", "A polite web crawler", section=["Networking"]),
    entry("old/unrelated", "Draws charts", section=["Graphics"]),
]


def drop_it(db, *dropped):
    run_pass(db, awesome("a/list", [*dropped, *KEPT]), repo("x/shelved", archived=True), at=1000)
    run_pass(db, awesome("a/list", KEPT), at=90_000)
    db.execute("UPDATE events SET note = 'Remove what is unmaintained'")


def test_a_dropped_project_is_shown_with_who_dropped_it_and_living_successors(db, catalog):
    drop_it(db, DEAD)
    run_pass(db, renamed("old/creepy", "new/creepy"))
    shown = catalog.show("https://github.com/Old/Creepy")
    assert (shown.description, shown.lists, shown.listed_in) == (DEAD.description, 0, [])
    (drop,) = shown.dropped_from
    assert (drop.repo, drop.at[:10], drop.section) == ("a/list", "1970-01-02", ["Web", "Crawling"])
    assert drop.note == "Remove what is unmaintained"
    assert set(names(shown.similar)) == {"x/spider", "x/moved"}
    assert catalog.dropped_from("new/creepy") == [drop]


@pytest.mark.parametrize("name", ["old/creepy", "creepy"])
def test_a_search_answers_from_its_old_section_with_the_living_first(db, catalog, name):
    drop_it(db, DEAD)
    hits = catalog.search(f"alternative to {name}", as_typed=True)
    assert hits.alternative_to == "old/creepy"
    assert (set(names(hits)[:2]), names(hits)[2:]) == ({"x/spider", "x/moved"}, ["x/shelved"])
    unknown = catalog.search("alternative to old/never")
    assert (unknown, unknown.unmatched) == ([], ["old/never"])


def test_a_link_can_be_dropped_and_a_part_says_nothing_of_its_repository(db, catalog):
    part = entry("big/repo", title="A plug-in", path="/tree/main/plugin")
    drop_it(db, outside("https://grab.example/", "Grab", "A web crawler"), part)
    shown = catalog.show("grab.example")
    assert (shown.kind, shown.title, len(shown.dropped_from)) == ("link", "Grab", 1)
    assert "x/moved" in names(shown.similar)
    with pytest.raises(NotInCatalog):
        catalog.show("big/repo")


def test_a_catch_all_section_makes_no_successor(db, catalog):
    dead = DEAD._replace(section=("Miscellaneous",))
    kept = [*KEPT, entry("x/weather", "Tells the weather", section=["Miscellaneous"])]
    run_pass(db, awesome("a/list", [dead, *kept]))
    run_pass(db, awesome("a/list", kept))
    assert set(names(catalog.show("old/creepy").similar)) == {"x/shelved", "x/moved"}


def test_what_a_list_takes_back_is_not_dropped(db, catalog):
    drop_it(db, DEAD)
    run_pass(db, awesome("a/list", [DEAD, *KEPT]))
    assert catalog.show("old/creepy").dropped_from == []


def test_what_is_gone_or_archived_has_successors_and_its_heir_is_one(db, catalog):
    heir = repo("y/heir", description="The next version")
    archived = repo("x/shelved", archived=True, description="Use https://github.com/y/heir")
    run_pass(db, awesome("a/list", [DEAD, *KEPT]), gone("old/creepy"), heir, archived)
    with pytest.raises(NotInCatalog, match=r"gone .* Alternatives: .*x/spider"):
        catalog.show("old/creepy")
    assert {"y/heir", "x/spider"} <= set(names(catalog.show("x/shelved").similar))


def test_the_commands_say_when_and_why(project):
    with Storage(project.data).catalog() as db:
        drop_it(db, DEAD)
    ended = project.run("search", "alternative", "to", "old/creepy")
    assert 'a/list dropped it on 1970-01-02: "Remove what is unmaintained"' in ended.err
    assert "x/spider" in ended.out
    shown = project.run("show", "old/creepy").out
    assert "Web › Crawling  Remove what is unmaintained" in shown
    assert "Score" not in shown
