"""Of all that lists call a thing and say of it, the title and the blurb that describe it best."""

import math
from collections import Counter

from crawler.search.profiles import Listing, Profile
from crawler.search.query import FILLERS
from crawler.search.words import squashed, words

# More listings than this add little but cost.
MOST_LISTINGS = 12
# Up to this many words, a longer blurb says more.
AMPLE_WORDS = 10
FEWEST_WORDS = 3


def describing(profile: Profile) -> list[Listing]:
    """The listings that speak of the thing itself, where there are any: not of a file in it."""
    entries = [each for each in profile.listings if each.is_entry]
    whole = [each for each in entries if not each.is_of_a_part]
    return (whole or entries or profile.listings)[:MOST_LISTINGS]


def title_of(profile: Profile) -> str | None:
    if profile.kind == "page":
        return profile.title
    titles = Counter(each.title for each in describing(profile) if each.title)
    if profile.kind == "link":
        return max(titles, key=titles.__getitem__, default=None)
    # One list's title may be anything, such as "Source code".
    name = profile.name.partition("/")[2]
    agreed = [title for title, count in titles.most_common(1) if count > 1 and "/" not in title]
    return next(iter(agreed), name)


def blurbs_of(profile: Profile) -> list[str]:
    """Best first: the one that says the most of what the others say, in the fewest words."""
    blurbs = list(dict.fromkeys(x.description for x in describing(profile) if x.description))
    if len(blurbs) < 2:
        return blurbs
    said = {blurb: set(words(blurb)) - FILLERS for blurb in blurbs}
    sayers = Counter(word for each in said.values() for word in each)

    # Under another title, an entry may speak of an add-on or of a company.
    title = squashed(title_of(profile) or "")
    titled = {x.description for x in describing(profile) if squashed(x.title or "") == title}

    def merit(blurb: str) -> tuple[bool, float]:
        agreement = sum(math.sqrt(sayers[word]) for word in sorted(said[blurb]))
        # What opens with a bracket is a list's own tag, such as a level or a licence.
        is_apt = blurb in titled and len(said[blurb]) >= FEWEST_WORDS and blurb[0] not in "(["
        return is_apt, agreement / math.pow(max(len(said[blurb]), AMPLE_WORDS), 1.2)

    return sorted(blurbs, key=merit, reverse=True)
