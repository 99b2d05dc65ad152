"""The link graph as GraphML: a node a repository, an edge a pair that is linked."""

from collections.abc import Iterable
from html import escape
from typing import Any, BinaryIO

from crawler.storage.database import Database
from crawler.text import clean

NODE_ATTRIBUTES = {
    "fetched": "boolean",
    "description": "string",
    "stars": "long",
    "language": "string",
    "is_list": "boolean",
    "archived": "boolean",
}
EDGE_ATTRIBUTES = {"kind": "string"}
BOOLEANS = ("false", "true")
# Lists spell an unfetched repository in their own ways; min() settles on one.
# It is one query, so that a running crawl can't add an edge whose node is missing.
NODES_THEN_EDGES = """
    SELECT NULL AS source, repo AS target, 1 AS fetched,
        description, stars, language, is_list, archived, NULL AS kind, '' AS source_key, key
    FROM repos
    UNION ALL
    SELECT NULL, min(target), 0, NULL, NULL, NULL, NULL, NULL, NULL, '', target_key
    FROM current_links l
    WHERE target_key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM repos WHERE key = l.target_key)
    GROUP BY target_key
    UNION ALL
    SELECT source, min(min(target)) OVER (PARTITION BY target_key), NULL,
        NULL, NULL, NULL, NULL, NULL, min(kind), source_key, target_key
    FROM current_links WHERE target_key IS NOT NULL
    GROUP BY source_key, source, target_key
    ORDER BY source_key, key
"""


def write_graphml(db: Database, out: BinaryIO) -> None:
    out.writelines(f"{line}\n".encode() for line in _lines(db))


def _lines(db: Database) -> Iterable[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for element, attributes in (("node", NODE_ATTRIBUTES), ("edge", EDGE_ATTRIBUTES)):
        for name, kind in attributes.items():
            yield f'<key id="{name}" for="{element}" attr.name="{name}" attr.type="{kind}"/>'
    yield '<graph id="catalog" edgedefault="directed">'
    for source, target, *facts, kind, _, _ in db.stream(NODES_THEN_EDGES):
        if source is None:
            yield f'<node id="{_text(target)}">{_data(NODE_ATTRIBUTES, facts)}</node>'
        else:
            ends = f'source="{_text(source)}" target="{_text(target)}"'
            yield f"<edge {ends}>{_data(EDGE_ATTRIBUTES, [kind])}</edge>"
    yield "</graph>\n</graphml>"


def _data(attributes: dict[str, str], values: list[Any]) -> str:
    return "".join(
        f'<data key="{name}">{BOOLEANS[value] if kind == "boolean" else _text(value)}</data>'
        for (name, kind), value in zip(attributes.items(), values, strict=True)
        if value is not None
    )


def _text(value: object) -> str:
    return escape(clean(str(value)))
