from dataclasses import fields

from crawler.catalog.records import REPO_FIELDS, RepoRecord, from_columns, to_columns
from crawler.extract.model import Repository


def test_a_record_comes_back_from_its_columns():
    given = {"repo": "a/b", "topics": ["é"], "archived": True, "extra": {"n": 1}}
    row = tuple(to_columns(RepoRecord, given).values())
    absent = dict.fromkeys(REPO_FIELDS) | {"is_list": False, "readme_truncated": False}
    assert from_columns(RepoRecord, row) == absent | given


def test_what_the_extractor_does_not_give_is_what_the_crawl_adds():
    """The record is filled from `Repository` by name, so a misspelt one would be null."""
    added = set(REPO_FIELDS) - {field.name for field in fields(Repository)}
    assert added == {"url", "depth", "html_sha256", "fetched_at", "extra"}
