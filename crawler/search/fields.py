"""A profile's words, by where they stand."""

from typing import NamedTuple
from urllib.parse import unquote

from crawler.search.profiles import Profile
from crawler.search.words import label_words, name_words, words

# The words of further lists add little but cost.
MOST_LISTINGS = 12


class Fields(NamedTuple):
    name: list[str]
    # What it says of itself, and what lists say of it.
    summary: list[str]
    # The sections that it is listed in.
    sections: list[str]
    # Its owner and language, and the names of its lists.
    setting: list[str]


def fields_of(profile: Profile) -> Fields:
    if profile.kind == "page":
        return Fields(
            label_words(profile.name), [], [], words(unquote(profile.key.partition("//")[2]))
        )
    listings = [each for each in profile.listings[:MOST_LISTINGS] if each.family]
    entries = [each for each in listings if each.kind == "entry"]
    owner, _, name = profile.name.partition("/")
    said = [profile.description, *profile.topics]
    said += [text for each in entries for text in (each.title, each.description)]
    sections = [title for each in entries for title in each.section]
    # Being on awesome-rust says "rust", but does not make a project match "awesome".
    subjects = [each.source_key.partition("/")[2].replace("awesome", "") for each in entries]
    return Fields(
        name_words(name),
        label_words(" ".join(dict.fromkeys(filter(None, said)))),
        label_words(" ".join(sections)),
        label_words(" ".join([owner, profile.language or "", *subjects])),
    )
