"""What a query string may say. The pages and the API take the same filters.

The API refuses a name that it does not know. Pages ignore it, since shared addresses gain some.
"""

from typing import Annotated, Any, Literal, cast

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from crawler.errors import BadUsage
from crawler.library.catalog import FilterArguments, RankedKind
from crawler.search.search import LONGEST_QUERY
from crawler.storage.database import LARGEST_NUMBER
from crawler.text import clean

# Each page costs more than the one before, and `export` gives everything.
FARTHEST_OFFSET = 10_000
LAST_PAGE = 100
Text = Annotated[str, Field(max_length=LONGEST_QUERY)]
Count = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]
# The parameters whose names are not those of `Catalog`'s arguments.
FIELD_NAMES = {"on_list": "list", "kinds": "kind"}


async def refuse_repeats(request: Request) -> None:
    """Refuse `topic=a&topic=b`, of which all but the last would be ignored."""
    for name in request.query_params:
        if name in NAMES and len(request.query_params.getlist(name)) > 1:
            raise BadUsage(f"The parameter '{name}' is given twice. It takes one value.")


class Parameters(BaseModel):
    """A query string. A form sends its empty fields, which mean nothing."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        cleaned = {name: clean(x) if isinstance(x, str) else x for name, x in given.items()}
        return {name: value for name, value in cleaned.items() if value != ""}

    def given(self) -> dict[str, Any]:
        """Return those that differ from their defaults, less the page, for links to other views."""
        return self.model_dump(exclude_defaults=True, exclude={"page"})


class FilterParameters(Parameters):
    """What narrows a search or a ranking."""

    language: Text | None = Field(default=None, description="Only in this language")
    topic: Text | None = Field(default=None, description="Only with this GitHub topic")
    list: Text | None = Field(default=None, description="Only from this list, by its name")
    license: Text | None = Field(default=None, description="Only these SPDX ids, with commas")
    pushed_since: Text | None = Field(default=None, description="Such as 6mo, or a date")
    min_stars: Count | None = Field(default=None, description="Only with this many stars or more")
    max_stars: Count | None = Field(default=None, description="Only with this many stars or fewer")
    archived: bool | None = Field(
        default=None, description="true for only archived ones, false for none"
    )

    def filters(self) -> FilterArguments:
        """Return the keyword arguments of `Catalog.search` and the rankings."""
        values = {name: getattr(self, name) for name in FilterParameters.model_fields}
        values["on_list"] = values.pop("list")
        return cast(FilterArguments, values)


class ChangeFilterParameters(FilterParameters):
    """What narrows the changes."""

    q: Text = Field(default="", description="Only changes that have all of these words")
    since: Text | None = Field(default=None, description="A time back such as 7d, or a date")
    kind: Text | None = Field(
        default=None, description="Only added, removed and so on; several with commas"
    )

    def selection(self) -> dict[str, Any]:
        """Return the keyword arguments of `Catalog.changes`."""
        return {"since": self.since, "kinds": self.kind, **self.filters()}


class Paging(Parameters):
    """A page of the site."""

    page: int = Field(default=1, ge=1, le=LAST_PAGE)


class ApiPaging(Parameters):
    """A stretch of the API's results."""

    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=20, ge=1, le=200, description="How many results, up to 200")
    offset: int = Field(default=0, ge=0, le=FARTHEST_OFFSET, description="How many to skip")


class SearchParameters(Paging, FilterParameters):
    """The parameters of /search."""

    q: Text = ""
    as_typed: bool = False


class SubjectsParameters(Parameters):
    """The parameters of /subjects."""

    q: Text = ""


class RankingParameters(Paging, FilterParameters):
    """The parameters of /top, /novel and /rising."""

    kind: RankedKind = "project"


class ChangesParameters(Paging, ChangeFilterParameters):
    """The parameters of /changes."""


class ListParameters(Parameters):
    """The parameters of /list/OWNER/NAME."""

    sort: Literal["listed", "stars", "pushed", "lists", "added", "name"] = "listed"
    sections: bool = True
    only: Literal["gone", "archived", "renamed"] | None = None
    section: Text | None = None


class LinkParameters(Parameters):
    """The parameters of /link."""

    url: Text = Field(description="The address that a list gives")


class ApiLinkParameters(LinkParameters):
    """The parameters of /api/link."""

    model_config = ConfigDict(extra="forbid")


class ApiSearchParameters(ApiPaging, FilterParameters):
    """The parameters of /api/search."""

    q: Text = Field(description='Words, a name, a URL, or "alternative to NAME"')
    as_typed: bool = Field(default=False, description="true to take no word for a slip")


class ApiRankingParameters(ApiPaging, FilterParameters):
    """The parameters of /api/top, /api/novel and /api/rising."""

    kind: RankedKind = Field(
        default="project", description="project, list, or all: projects and links"
    )


class ApiChangesParameters(ApiPaging, ChangeFilterParameters):
    """The parameters of /api/changes."""


NAMES = {
    name
    for parameters in (
        SearchParameters,
        ChangesParameters,
        ListParameters,
        ApiLinkParameters,
        ApiPaging,
    )
    for name in parameters.model_fields
}
