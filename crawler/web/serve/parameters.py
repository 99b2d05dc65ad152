"""What a query string may say. The pages and the API take the same filters."""

from typing import Annotated, Any, Literal

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from crawler.errors import BadUsage
from crawler.library.catalog import LARGEST_NUMBER, FilterArguments, RankedKind
from crawler.search.search import LONGEST_QUERY
from crawler.text import clean

# Each page costs more than the one before, and `export` gives everything.
FARTHEST_OFFSET = 10_000
LAST_PAGE = 100
Text = Annotated[str, Field(max_length=LONGEST_QUERY)]


async def refuse_repeats(request: Request) -> None:
    """Or all but the last of `topic=a&topic=b` would be ignored."""
    for name in request.query_params:
        if len(request.query_params.getlist(name)) > 1:
            raise BadUsage(f"The parameter '{name}' is given twice. It takes one value.")


class Parameters(BaseModel):
    """Refuses a name that it does not know. A form sends its empty fields, which mean nothing."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        cleaned = {name: clean(x) if isinstance(x, str) else x for name, x in given.items()}
        return {name: value for name, value in cleaned.items() if value != ""}

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults, less the page: for links to related views."""
        return self.model_dump(exclude_defaults=True, exclude={"page"})


class Filters(Parameters):
    """What narrows a search or a ranking."""

    language: Text | None = Field(default=None, description="Only in this language")
    topic: Text | None = Field(default=None, description="Only with this GitHub topic")
    list: Text | None = Field(default=None, description="Only entries of this list, as OWNER/NAME")
    min_stars: int | None = Field(
        default=None, ge=0, le=LARGEST_NUMBER, description="Only with this many stars or more"
    )
    archived: bool | None = Field(
        default=None, description="true for only archived ones, false for none"
    )

    def filters(self) -> FilterArguments:
        return {
            "language": self.language,
            "topic": self.topic,
            "on_list": self.list,
            "min_stars": self.min_stars,
            "archived": self.archived,
        }


class Period(Filters):
    """What narrows the changes."""

    q: Text = Field(default="", description="Only changes that have all of these words")
    list: Text | None = Field(default=None, description="Only of this list and its entries")
    since: Text | None = Field(default=None, description="A time back such as 7d, or a date")
    kind: Text | None = Field(
        default=None, description="Only added, removed and so on; several with commas"
    )

    def selection(self) -> dict[str, Any]:
        """Return the keyword arguments of `Catalog.changes`."""
        return {"since": self.since, "kinds": self.kind, **self.filters()}


class Numbered(Parameters):
    """A page of the site."""

    page: int = Field(default=1, ge=1, le=LAST_PAGE)


class Window(Parameters):
    """A stretch of the API's results."""

    limit: int = Field(default=20, ge=1, le=200, description="How many results, up to 200")
    offset: int = Field(default=0, ge=0, le=FARTHEST_OFFSET, description="How many to skip")


class SearchPage(Numbered, Filters):
    """/search"""

    q: Text = ""


class RankingPage(Numbered, Filters):
    """/top, /novel and /rising"""

    kind: RankedKind = "project"


class ChangesPage(Numbered, Period):
    """/changes"""


class ListPage(Parameters):
    """/list/OWNER/NAME"""

    sort: Literal["listed", "stars", "pushed", "lists", "added", "name"] = "listed"
    sections: bool = True
    only: Literal["gone", "archived", "renamed"] | None = None


class Link(Parameters):
    """/link and /api/link"""

    url: Text = Field(description="The address that a list gives")


class SearchWindow(Window, Filters):
    """/api/search"""

    q: Text = Field(description='Words, a name, a URL, or "alternative to NAME"')


class RankingWindow(Window, Filters):
    """/api/top, /api/novel and /api/rising"""

    kind: RankedKind = Field(
        default="project", description="project, list, or all: projects and links"
    )


class ChangesWindow(Window, Period):
    """/api/changes"""
