"""Values from pages and processors, made fit for every database and export format."""

import dataclasses
import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
# Well inside what JSON libraries and both databases accept.
_MAX_FIELD_DEPTH = 100


def plain_json(value: object, depth: int = 0) -> Any:
    """Return a value in JSON's own types, or raise TypeError or ValueError."""
    if depth > _MAX_FIELD_DEPTH:
        raise ValueError(f"a field is nested more than {_MAX_FIELD_DEPTH} deep")
    match value:
        case None | bool():
            return value
        case str():
            return str(_UNSTORABLE.sub("", value))
        case int():
            return int(value) if -(2**63) <= value < 2**63 else str(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {
                plain_json(str(key)): plain_json(member, depth + 1) for key, member in value.items()
            }
        case set() | frozenset():
            return plain_json(sorted(value, key=str), depth)
        case list() | tuple():
            return [plain_json(member, depth + 1) for member in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain_json(dataclasses.asdict(value), depth)
    raise TypeError(f"a field of type {type(value).__name__} is not JSON")
