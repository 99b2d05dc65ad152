"""How messages go between the pool and a worker: a length, then a pickle."""

import pickle
import struct
from collections.abc import Iterator
from typing import IO, Any

LENGTH = struct.Struct("!Q")


def frame(message: Any) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(payload)) + payload


def read_frames(stream: IO[bytes]) -> Iterator[Any]:
    while len(header := stream.read(LENGTH.size)) == LENGTH.size:
        yield pickle.loads(stream.read(*LENGTH.unpack(header)))


def take_frames(received: bytearray) -> list[Any]:
    """Remove the messages that have come whole."""
    messages = []
    while len(received) >= LENGTH.size:
        end = LENGTH.size + LENGTH.unpack_from(received)[0]
        if len(received) < end:
            break
        messages.append(pickle.loads(received[LENGTH.size : end]))
        del received[:end]
    return messages
