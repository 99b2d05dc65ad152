from crawler.catalog import renames
from tests.catalog.filling import awesome, fill


def test_a_chain_of_renames_resolves_to_its_end(db):
    assert renames.add_rename(db, "a/1", "A/2") == "A/2"
    assert renames.add_rename(db, "a/2", "A/3") == "A/3"
    assert renames.add_rename(db, "a/0", "A/1") == "A/3"
    assert renames.add_rename(db, "a/1", "A/3") is None
    assert renames.current_keys(db, ["a/0", "a/3", "b/1"]) == {
        "a/0": "a/3",
        "a/3": "a/3",
        "b/1": "b/1",
    }
    assert renames.old_keys(db, "a/3") == ["a/0", "a/1", "a/2"]
    assert renames.new_names(db, ["a/3", "b/1"]) == {"a/3": "A/3"}


def test_a_repository_can_take_its_old_name_back(db):
    renames.add_rename(db, "a/1", "a/2")
    renames.add_rename(db, "a/2", "a/1")
    assert renames.current_keys(db, ["a/1", "a/2"]) == {"a/1": "a/1", "a/2": "a/1"}


def test_the_sql_agrees_with_the_functions(storage, db):
    fill(storage, awesome("ann/list", ["A/Old", "b/same"]))
    renames.add_rename(db, "a/old", "A/New")
    rows = db.rows(
        f"SELECT current_key, current_name, {renames.current_key_sql('l.target_key')}"
        f" FROM {renames.RESOLVED_LINKS} l"
        f" WHERE l.target_key IN {renames.all_keys_sql('l.current_key')} ORDER BY 1"
    )
    assert rows == [("a/new", "A/New", "a/new"), ("b/same", "b/same", "b/same")]
