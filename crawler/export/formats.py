"""Write records as JSON Lines, JSON, CSV and Parquet."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import orjson

from crawler.catalog.records import field_types
from crawler.errors import needs_extra
from crawler.storage.database import chunked

Records = Iterable[dict[str, Any]]
# JSON leaves these as they are, but a terminal acts on some and splitlines() on others.
RAW_IN_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
PARQUET_GROUP_ROWS = 10_000
PARQUET_GROUP_DOCUMENTS = 500


def to_json(value: object) -> bytes:
    encoded = orjson.dumps(value)
    if encoded.isascii():
        return encoded
    return RAW_IN_JSON.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), encoded)


def write_json_lines(records: Records, out: BinaryIO, record_type: type = dict) -> None:
    for record in records:
        out.write(to_json(record) + b"\n")


def write_json(records: Records, out: BinaryIO, record_type: type) -> None:
    out.write(b"[")
    for index, record in enumerate(records):
        out.write((b",\n" if index else b"\n") + to_json(record))
    out.write(b"\n]\n")


def write_csv(records: Records, out: BinaryIO, record_type: type) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(out))
    writer.writerow(field_types(record_type))
    writer.writerows(map(_cell, record.values()) for record in records)


def _cell(value: object) -> object:
    if isinstance(value, str):
        # A spreadsheet takes what follows an apostrophe as text.
        return f"'{value}" if FORMULA.match(value) else value
    return to_json(value).decode() if isinstance(value, bool | list | dict) else value


def write_parquet(records: Records, out: BinaryIO, record_type: type) -> None:
    with needs_extra("parquet", "Parquet"):
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

    by_type = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), list: pa.list_(pa.string())}
    fields = field_types(record_type)
    schema = pa.schema([(name, by_type.get(each, pa.string())) for name, each in fields.items()])
    with ParquetWriter(out, schema, compression="zstd") as writer:
        rows = PARQUET_GROUP_DOCUMENTS if "markdown" in fields else PARQUET_GROUP_ROWS
        for chunk in chunked(records, rows):
            if "extra" in fields:
                # Processors add what they like, so it has no one shape.
                for record in chunk:
                    record["extra"] = to_json(record["extra"]).decode()
            writer.write_table(pa.Table.from_pylist(chunk, schema))


RECORD_FORMATS: dict[str, Callable[[Records, BinaryIO, type], None]] = {
    ".jsonl": write_json_lines,
    ".jl": write_json_lines,
    ".ndjson": write_json_lines,
    ".json": write_json,
    ".csv": write_csv,
    ".parquet": write_parquet,
}
