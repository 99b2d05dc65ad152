import random
import sqlite3

import pytest

from crawler.search import derived, index
from crawler.search.filters import Filters
from crawler.search.search import search
from crawler.storage import Storage
from crawler.storage.sqlite import SQLite
from tests.catalog.filling import awesome, entry, fill, gone, renamed, repo
from tests.search.entries import site

RANKED = "SELECT key, digest, kind, name, blurb, lists, votes, score FROM ranked ORDER BY key"


def found(db, text):
    return [row["repo"] for row in search(db, text, Filters(), 20).rows]


def test_changed_words_replace_the_old(add, db):
    add(awesome("l/list", [entry("a/b", "kettle")]), repo("a/b", text="teapot"))
    add(awesome("l/list", []), repo("a/b", text="samovar"))
    assert (found(db, "kettle"), found(db, "teapot"), found(db, "samovar")) == ([], [], ["a/b"])


def test_links_count_again_under_a_known_old_name_or_from_a_revived_source(add, db):
    add(repo("a/new"), renamed("a/old", "a/new"), repo("b/app", ["c/linked"]))
    add(gone("b/app"))
    add(awesome("l/list", [entry("a/old", "kettle")]), repo("b/app", ["c/linked"]))
    assert (found(db, "kettle"), found(db, "linked")) == (["a/new"], ["c/linked"])


def test_new_stars_do_not_index_the_text_again(add, db):
    add(repo("a/b", text="teapot", stars=9))
    before = db.row("SELECT id, score FROM ranked")
    add(repo("a/b", text="teapot", stars=99))
    assert db.row("SELECT id, score FROM ranked") == (before[0], before[1] + 1)


@pytest.mark.parametrize("seed", range(3))
def test_refreshing_at_every_step_ends_as_refreshing_once(add, db, tmp_path, seed):
    rng = random.Random(seed)
    names = [f"o{number % 9}/p{number}" for number in range(14)]
    lists = [f"c{number % 3}/list{number}" for number in range(5)]
    urls = [f"https://p{number}.test" for number in range(14)]
    urls += [f"https://{name.replace('/', '.github.io/')}" for name in names]
    at_once = Storage(tmp_path / "at-once")
    for _ in range(50):
        name, other = rng.sample(names, 2)
        result = rng.choice(
            [
                awesome(rng.choice(lists), rng.sample(names, rng.randint(1, 14)), stars=len(name)),
                awesome(rng.choice(lists), [site(url, url) for url in rng.sample(urls, 9)]),
                repo(name, [other], stars=rng.randrange(1000), description=other),
                repo(name, homepage=f"{name.split('/')[1]}.test"),
                repo(rng.choice(lists), [other]),
                gone(rng.choice(names + lists)),
                renamed(name, other),
            ]
        )
        add(result)
        fill(at_once, result)
    with at_once.catalog() as other_db:
        derived.refresh(other_db)
        assert db.rows(RANKED) == other_db.rows(RANKED) != []


def test_an_interrupted_refresh_is_finished_by_the_next(storage, db, monkeypatch):
    fill(storage, *(repo(f"a/p{number}", text="teapot") for number in range(5)))
    write = derived._write_ranked

    def write_then_stop(db, rows):
        write(db, rows)
        if "a/p2" in rows:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(derived, "KEYS_PER_TRANSACTION", 2)
        patch.setattr(derived, "_write_ranked", write_then_stop)
        derived.refresh(db)
    assert len(found(db, "teapot")) == 2
    derived.refresh(db)
    assert len(found(db, "teapot")) == 5


def test_a_crawl_can_write_during_a_refresh_and_is_not_overlooked(storage, db, monkeypatch):
    fill(storage, repo("a/b", text="teapot"))
    read = derived.read_profiles

    def read_then_crawl(db, keys):
        profiles = read(db, keys)
        fill(storage, repo("a/b", text="samovar"))
        return profiles

    with monkeypatch.context() as patch:
        patch.setattr(derived, "read_profiles", read_then_crawl)
        derived.refresh(db)
    derived.refresh(db)
    assert (found(db, "teapot"), found(db, "samovar")) == ([], ["a/b"])


def test_the_index_does_not_grow_pass_by_pass(add, db, monkeypatch):
    monkeypatch.setattr(index, "FEWEST_DEAD_TO_CLEAR", 1)
    for edition in range(6):
        add(repo("a/b", text=f"edition{edition}"), repo("c/d", text="steady"))
        assert db.value("SELECT count(*) FROM search") < 4
    assert (found(db, "edition5"), found(db, "steady")) == (["a/b"], ["c/d"])


def test_a_read_only_catalog_answers_in_full_and_stays_as_it_is(tmp_path, monkeypatch):
    storage = Storage(tmp_path)
    fill(storage, repo("a/b", text="teapot"))
    connect = SQLite._connect
    # Permissions would not stop root.
    monkeypatch.setattr(
        SQLite,
        "_connect",
        lambda db, mode: connect(db, "mode=ro" if db.path == storage.catalog_path else mode),
    )
    notes = []
    with derived.current_catalog(storage, notes.append) as db:
        assert found(db, "teapot") == ["a/b"]
    assert "temporary copy" in notes[0]
    assert sqlite3.connect(storage.catalog_path).execute("SELECT key FROM stale").fetchall()
