from dataclasses import replace

from crawler.library.catalog import Catalog
from crawler.storage import locations
from crawler.storage.schemas import CATALOG

# As the first release left it: indexed, with nothing stale, and the outside entry not ranked.
FORMAT_1 = """
INSERT INTO repos (id, key, repo, url, depth, topics, archived, is_list, readme_truncated,
    fetched_at, extra, first_pass)
VALUES (7, 'a/list', 'a/list', 'https://github.com/a/list', 0, '[]', 0, 1, 0, '2026', '{}', 1);
INSERT INTO links (source_id, page, digest, position, target_key, target, url, kind, title,
    description, section, first_seen)
VALUES
    (7, '', 1, 0, 'x/pot', 'x/pot', 'https://github.com/x/pot', 'entry', 'Pot', 'Boils', '[]', ''),
    (7, '', 2, 1, NULL, NULL, 'https://urn.test/', 'entry', 'Urn', 'Boiling', '[]', '');
INSERT INTO pages (key, url, title, depth, status, html_sha256, twin_digest, fetched_at, extra)
VALUES ('http://x.test/', 'http://x.test/', 'Tea', 0, 200, 'a', 'b', '2026-01-01', '{}');
INSERT INTO texts VALUES ('http://x.test/', 'Boil it');
INSERT INTO list_weights VALUES (7, 'a/list', 'a/list', 1, 0);
INSERT INTO ranked VALUES (1, 'a/list', 0, 'list', 'a/list', NULL, 0, 0, 0, 1),
    (2, 'x/pot', 0, 'project', 'x/pot', 'Boils', 1, 1, 0, 4),
    (3, 'http://x.test/', 0, 'page', 'Tea', NULL, 0, 0, 0, 5);
UPDATE search_state SET last_id = 3
"""


def test_a_released_catalog_is_indexed_anew(storage, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(locations, "CATALOG", replace(CATALOG, steps=CATALOG.steps[:1]))
        with storage.catalog() as db:
            for statement in FORMAT_1.split(";"):
                db.execute(statement)
    with Catalog(storage.data_dir, storage.database_url) as catalog:
        assert [(hit.kind, hit.title, hit.lists) for hit in catalog.search("boil")] == [
            ("project", "pot", 1),
            ("link", "Urn", 1),
            ("page", "Tea", 0),
        ]
