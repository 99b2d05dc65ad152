"""Lines drawn from the source of the corpus's lists, and what each should be read as.

The lists are other people's text, so `entry_labels.jsonl` holds only positions and digests.
"""

import gzip
import hashlib
import json
import random
import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from tests.standin.shared import SHARED

LABELS = Path(__file__).with_name("entry_labels.jsonl")
SPLIT_SEED = "entries-1"
LINK_ON_LINE = re.compile(r"https?://|\]\[\w")
REFERENCE_DEFINITION = re.compile(r"\s*\[[^\]]+\]:\s")


def is_held_out(repo):
    """True for two lists in five, which no rule may be written from."""
    return hashlib.sha256(f"{SPLIT_SEED} {repo.lower()}".encode()).digest()[0] % 5 < 2


def corpus_lists(*, held_out):
    with gzip.open(SHARED / "corpus" / "lists.jsonl.gz", "rt", encoding="utf-8") as file:
        return [item for item in map(json.loads, file) if is_held_out(item["repo"]) == held_out]


def draw_lines(lists, seed):
    """Endless (list, line number) pairs: any list, then any of its lines that has a link."""
    chance = random.Random(seed)
    while True:
        item = chance.choice(lists)
        numbers = [
            number
            for number, line in enumerate(item["readme"].split("\n"), 1)
            if LINK_ON_LINE.search(line) and not REFERENCE_DEFINITION.match(line)
        ]
        if numbers:
            yield item, chance.choice(numbers)


def digest(text):
    """The same for texts that differ only in spaces, emoji, or a closing full stop or colon."""
    kept = (c for c in text or "" if unicodedata.category(c) not in ("So", "Mn", "Cf"))
    return hashlib.sha256("".join("".join(kept).split()).rstrip(".:").encode()).hexdigest()[:10]


def url_digest(url):
    return digest(unquote(url))


def section_digest(section):
    return digest(" ".join(map(digest, section)))
