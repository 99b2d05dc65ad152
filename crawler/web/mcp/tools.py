"""The tools. Their docstrings and parameters are what an assistant reads."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from crawler.errors import BadUsage
from crawler.library.catalog import LARGEST_NUMBER, Catalog, RankedKind
from crawler.web.mcp.bounds import MOST_CHARACTERS, Answer, brief, fitting, stretch

Limit = Annotated[int, Field(ge=1, le=50, description="How many results")]
Offset = Annotated[int, Field(ge=0, le=10_000, description="The last answer's next_offset")]
ListName = Annotated[str, Field(description="A list, as OWNER/NAME")]
OnList = Annotated[str | None, Field(description="Only from this list, as OWNER/NAME")]
Language = Annotated[str | None, Field(description="Only in this programming language")]
Topic = Annotated[str | None, Field(description="Only with this GitHub topic")]
MinStars = Annotated[int | None, Field(ge=0, le=LARGEST_NUMBER)]
Archived = Annotated[bool | None, Field(description="false leaves out archived repositories")]
MOST_SECTIONS = 200
LATEST_STAR_COUNTS = 12


class Tools:
    """Each method asks the catalog one question."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def search(
        self,
        query: Annotated[str, Field(description='A few words, a name, or "alternative to NAME"')],
        language: Language = None,
        topic: Topic = None,
        on_list: OnList = None,
        min_stars: MinStars = None,
        archived: Archived = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> Answer:
        """Find projects, lists, outside links and crawled pages, best first. `lists` is how many
        independent curated lists carry a result, and `matched` is the entry that fits best."""
        hits = self._catalog.search(
            query,
            limit=limit + 1,
            offset=offset,
            language=language,
            topic=topic,
            on_list=on_list,
            min_stars=min_stars,
            archived=archived,
        )
        notes: Answer = brief({"corrected": hits.corrected, "alternative_to": hits.alternative_to})
        return notes | stretch([asdict(hit) | {"words": None} for hit in hits], offset, limit)

    def top(
        self,
        ranking: Literal["top", "novel", "rising"] = "top",
        kind: RankedKind = "project",
        language: Language = None,
        topic: Topic = None,
        on_list: OnList = None,
        min_stars: MinStars = None,
        archived: Archived = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> Answer:
        """Rank with no query. `top` is the most vouched for, `novel` is good but young or little
        known, and `rising` gained lists or stars in the last 30 days. Kind `list` ranks the lists
        themselves, and `all` is projects with links outside GitHub."""
        hits = getattr(self._catalog, ranking)(
            kind,
            limit=limit + 1,
            offset=offset,
            language=language,
            topic=topic,
            on_list=on_list,
            min_stars=min_stars,
            archived=archived,
        )
        return stretch(hits, offset, limit)

    def show(self, name: Annotated[str, Field(description="OWNER/NAME, or a URL")]) -> Answer:
        """One repository or listed link: its facts, what curators say of it (`listed_in`, the
        weightiest first, of `listed_in_total`), its latest star counts and its alternatives
        (`similar`)."""
        thing = self._catalog.show(name)
        listings = sorted(thing.listed_in, key=lambda listing: -listing.vote)
        cut = {"listed_in": None, "similar": None}
        facts: Answer = brief(
            asdict(thing) | cut | {"star_history": thing.star_history[-LATEST_STAR_COUNTS:]}
        )
        return facts | {
            "listed_in": fitting(listings, MOST_CHARACTERS // 4),
            "listed_in_total": len(listings),
            "similar": fitting(thing.similar, MOST_CHARACTERS // 4),
        }

    def list_sections(self, name: ListName, offset: Offset = 0) -> Answer:
        """A list's table of contents: each section's number, headings and count of entries.
        Give a number to `list_entries` to read that section."""
        sections = [
            {"section": number, "page": each.page, "path": each.path, "entries": len(each.entries)}
            for number, each in enumerate(self._catalog.contents(name).sections, 1)
        ]
        return stretch(sections[offset:], offset, MOST_SECTIONS)

    def list_entries(
        self,
        name: ListName,
        section: Annotated[int, Field(ge=1, description="A number from list_sections")],
        limit: Limit = 30,
        offset: Offset = 0,
    ) -> Answer:
        """The entries of one section of a list, in order and in the curator's words, with their
        stars, last push, and whether they are archived, renamed or gone."""
        sections = self._catalog.contents(name).sections
        if section > len(sections):
            raise BadUsage(f"{name} has no section {section}: it has {len(sections)}.")
        return stretch(sections[section - 1].entries[offset:], offset, limit)

    def changes(
        self,
        words: Annotated[str, Field(description="Only changes with all of these words")] = "",
        since: Annotated[str | None, Field(description="Such as 7d, 2w or 2026-01-31")] = None,
        on_list: OnList = None,
        limit: Limit = 20,
        offset: Offset = 0,
    ) -> Answer:
        """What is new, newest first: entries that lists added or removed, repositories that were
        renamed, archived or are gone, and site pages that changed. A first crawl finds none."""
        found = self._catalog.changes(words, since=since, on_list=on_list, limit=offset + limit + 1)
        return stretch([change._asdict() for change in found[offset:]], offset, limit)

    def document(
        self,
        name: Annotated[str, Field(description="OWNER/NAME, or a crawled page's URL")],
        offset: Annotated[int, Field(ge=0, description="The last answer's next_offset")] = 0,
    ) -> Answer:
        """A repository's README or a crawled page as Markdown, 20,000 characters at a time."""
        found, end = self._catalog.document(name), offset + MOST_CHARACTERS
        length = len(found.markdown)
        more = {"characters": length, "next_offset": end if end < length else None}
        facts: Answer = brief(found._asdict() | more)
        return facts | {"markdown": found.markdown[offset:end]}
