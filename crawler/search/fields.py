"""A profile's words, by where they stand."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from crawler.search.blurbs import describing
from crawler.search.profiles import Profile
from crawler.search.words import label_words, name_words, words

# A title of more words is a description, as an article's is.
LONGEST_NAME = 4


class Fields(NamedTuple):
    """Each is words between spaces."""

    names: str
    # What it says of itself, and what lists say of it.
    said: str
    # The sections that it is listed in.
    sections: str
    # What its lists are about, and its owner and language, or its address.
    subjects: str


def fields_of(profile: Profile) -> Fields:
    if profile.kind == "page":
        address = unquote(profile.key.partition("//")[2])
        return Fields("", _spaced([profile.title]), "", " ".join(words(address)))
    entries = [each for each in describing(profile) if each.is_entry]
    titles = list(dict.fromkeys(each.title for each in entries if each.title))
    names = [title for title in titles if title.count(" ") < LONGEST_NAME]
    said = [profile.description, *profile.topics, *(t for t in titles if t not in names)]
    said += dict.fromkeys(each.description for each in entries)
    if profile.kind == "link":
        setting = [profile.key[2:].partition("/")[0].rpartition(".")[0]]
    else:
        owner, _, name = profile.name.partition("/")
        setting, names = [owner, profile.language or ""], [name, *names]
        if profile.kind == "list":
            setting.append("awesome list")
    return Fields(
        " ".join(dict.fromkeys(name_words(" ".join(names)))),
        _spaced(said),
        _spaced(title for each in entries for title in each.section),
        " ".join([_spaced(setting), *map(subject_of, dict.fromkeys(x.source for x in entries))]),
    )


@lru_cache(maxsize=4096)
def subject_of(list_name: str) -> str:
    """Being on awesome-rust says "rust", but does not make a project match "awesome"."""
    owner, name = (words(part) for part in list_name.lower().replace("awesome", " ").split("/"))
    return " ".join(name or owner)


def _spaced(texts: Iterable[str | None]) -> str:
    return " ".join(label_words(" ".join(filter(None, texts))))
