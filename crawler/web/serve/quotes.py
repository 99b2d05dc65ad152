"""What curators say of a thing. Lists copy one another, so the same words are quoted once."""

from collections import defaultdict

from crawler.library.records import Details, ListedIn


def quotes(thing: Details) -> list[list[ListedIn]]:
    """The entries, grouped by their words: the most votes first, and those with no words last."""
    groups = defaultdict(list)
    for each in sorted(thing.listed_in, key=lambda each: -each.vote):
        if each.is_list and each.kind == "entry":
            groups[(each.description or "").casefold().rstrip(".")].append(each)
    return sorted(groups.values(), key=lambda x: (not x[0].description, -sum(e.vote for e in x)))


def mentions(thing: Details) -> list[str]:
    """The repositories that link to it, but have no entry for it."""
    quoted = {each.repo for group in quotes(thing) for each in group}
    return sorted({each.repo for each in thing.listed_in} - quoted, key=str.lower)
