"""A sentence-embedding model in ONNX, and the vectors that it made. Needs the `semantic` extra."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from pathlib import Path

# Read once, as onnxruntime loads, and by then it would have sent its first event.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from crawler.errors import CrawlerError
from crawler.storage.database import Database, chunked

WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
MOST_TOKENS = 96
TOKENS_PER_RUN = 256


class Model:
    """Turns texts into vectors of length 1. Threads may share one."""

    def __init__(self, name: str, *, download: bool) -> None:
        """`name` is a folder, or a model on the Hugging Face hub."""
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Several runs side by side use the cores better than one run on all of them.
        options.intra_op_num_threads = 1
        # Neither library has a base class for its errors.
        try:
            tokenizer = _find(name, [TOKENIZER], download)
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            self._session = onnxruntime.InferenceSession(
                _find(name, WEIGHTS, download), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise CrawlerError(f"Can't load the model {name}: {reason}") from error

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A vector for each text, made on all cores."""
        encoded = self._tokenizer.encode_batch(
            texts, padding=None, truncation=Truncation(MOST_TOKENS)
        )
        tokens = [each.ids for each in encoded]
        # A run's texts have one number of tokens, so that no time goes on padding.
        order = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
        runs = [
            run
            for length, alike in groupby((tokens[index] for index in order), key=len)
            for run in chunked(alike, max(TOKENS_PER_RUN // length, 1))
        ]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            vectors = np.concatenate(list(threads.map(self._run, runs)))
        return vectors[np.argsort(order)]

    def _run(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(tokens, np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {each.name: offered[each.name] for each in self._session.get_inputs()}
        summed = self._session.run(None, inputs)[0].sum(axis=1)
        unit: NDArray[np.float32] = summed / np.linalg.norm(summed, axis=1, keepdims=True)
        return unit


class Vectors:
    """Holds every stored vector in memory. Scanning them all takes milliseconds."""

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

    def cosines(self, text: str, keys: Iterable[str], nearest: int) -> dict[str, float]:
        """The cosine with `text` of those of `keys` that have a vector, and of the nearest."""
        cosines = self._matrix @ self._model.encode([text])[0]
        rows = np.argpartition(-cosines, min(nearest, len(cosines) - 1))[:nearest].tolist()
        rows += [self._rows[key] for key in keys if key in self._rows]
        return {self._keys[row]: float(cosines[row]) for row in rows}


def packed(vectors: NDArray[np.float32]) -> list[bytes]:
    """Vectors as they are stored. A byte a dimension keeps their direction to four digits."""
    scaled = 127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)
    return [row.tobytes() for row in scaled.round().astype(np.int8)]


def _find(model: str, files: Sequence[str], download: bool) -> str:
    """The path of the first of `files` that the model has."""
    if Path(model).is_absolute():
        for file in files:
            if Path(model, file).is_file():
                return str(Path(model, file))
    else:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        for file in files:
            if isinstance(cached := try_to_load_from_cache(model, file), str):
                return cached
        if not download:
            raise FileNotFoundError("it is not on this machine yet, and `embed` downloads it")
        for file in files:
            with suppress(RemoteEntryNotFoundError):
                return str(hf_hub_download(model, file))
    raise FileNotFoundError(f"it has no {' or '.join(files)}")
