"""Split the corpus of lists, and draw lines from its source with no help from the extractor."""

import gzip
import hashlib
import json
import random
import re

from tests.standin.shared import SHARED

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
