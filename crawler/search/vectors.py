"""The stored vectors, in memory. Needs the `semantic` extra."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crawler.search.model import Model
from crawler.storage.database import Database, chunked


def packed(vectors: NDArray[np.float32]) -> list[bytes]:
    """A byte a dimension keeps the direction, which is all that matters, to four digits."""
    scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)
    return [row.tobytes() for row in scaled.round().astype(np.int8)]


class Vectors:
    """Every vector, with the model that made them. Scanning them all takes milliseconds."""

    def __init__(self, db: Database, model: Model) -> None:
        self._model = model
        self._keys: list[str] = []
        stored = bytearray()
        for rows in chunked(db.stream("SELECT key, vector FROM vectors"), 5000):
            self._keys += [key for key, _ in rows]
            stored += b"".join(vector for _, vector in rows)
        self._rows = {key: row for row, key in enumerate(self._keys)}
        matrix = np.frombuffer(stored, np.int8).reshape(len(self._keys), -1).astype(np.float32)
        matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
        self._matrix = matrix

    def likeness(self, text: str, keys: Iterable[str], nearest: int) -> dict[str, float]:
        """The cosine with `text` of those of `keys` that have a vector, and of the nearest."""
        cosines = self._matrix @ self._model.encode([text])[0]
        rows = np.argpartition(-cosines, min(nearest, len(cosines) - 1))[:nearest].tolist()
        rows += [self._rows[key] for key in keys if key in self._rows]
        return {self._keys[row]: float(cosines[row]) for row in rows}
