"""Print the results of `search` and `top`, and what `show` says of a repository."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from crawler.cli.console import heading, number, show, table, text, whole
from crawler.search.profiles import ResultRow
from crawler.storage.outcomes import Outcome
from crawler.text import counted

MOST_LISTINGS = 20
WIDEST_NAME = 48
# What was listed years ago has a novelty that is not worth explaining.
LEAST_NOVELTY = 0.01
# For each field of a row that can be a column: its header, and how a value is written.
COLUMNS = {
    "novelty": ("novelty", "{:.2f}"),
    "lists_gained": ("lists gained", "{:+}"),
    "stars_gained": ("stars gained", "{:+,}"),
    "score": ("score", "{:.1f}"),
    "lists": ("lists", "{}"),
    "stars": ("stars", "{:,}"),
    "pushed_at": ("last push", "{:.10}"),
    "license": ("license", "{:.14}"),
    "listed_at": ("listed", "{:.10}"),
}
RANKING_FIELDS = ("novelty", "lists_gained", "stars_gained", "score", "lists", "stars")
CHOICE_FIELDS = ("stars", "lists", "pushed_at", "license", "listed_at")


def print_ranking(rows: list[ResultRow]) -> None:
    """Print a table of results."""
    only_pages = all(row["kind"] == "page" for row in rows)
    fields = [] if only_pages else [x for x in RANKING_FIELDS if x in rows[0]]
    if "novelty" in fields and any(row["listed_at"] for row in rows):
        fields.append("listed_at")
    show(_table(rows, fields))


def print_alternatives(rows: list[ResultRow]) -> None:
    """Print a table of projects to choose from."""
    show(_choices(rows))


def print_repository(repo: ResultRow) -> None:
    """Print all that `show` knows."""
    show(*_parts(repo))


def _choices(rows: list[ResultRow]) -> Table:
    return _table(rows, [x for x in CHOICE_FIELDS if any(row[x] is not None for row in rows)])


def _table(rows: list[ResultRow], fields: list[str]) -> Table:
    names = [text(row["repo"] or row["url"], "bold cyan") for row in rows]
    width = min(max(cell_len(name.plain) for name in names), WIDEST_NAME)
    kinds = {row["kind"] for row in rows}
    header = "repository or link" if "link" in kinds else "repository"
    if kinds == {"page"}:
        header = "page"
    result = table(
        Column(header, overflow="fold", min_width=width),
        *(number(COLUMNS[field][0]) for field in fields),
        Column("description", no_wrap=True, ratio=1),
    )
    result.expand = True
    for name, row in zip(names, rows, strict=True):
        result.add_row(name, *(_cell(row, field) for field in fields), _description(row))
    return result


def _cell(row: ResultRow, field: str) -> Text:
    if row[field] is None or row["kind"] == "page":
        return Text()
    return text(COLUMNS[field][1].format(row[field]))


def _description(row: ResultRow) -> Text:
    said = [row["title"] if row["kind"] == "link" else None, row["description"]]
    description = Text.assemble(
        ("(archived) " if row["archived"] else "", "yellow"),
        ("(new) " if row["newly_listed"] else "", "green"),
        text(": ".join(filter(None, said))),
    )
    evidence = row.get("passage")
    if matched := row.get("matched"):
        evidence = "in " + " › ".join([matched["list"], *matched["section"]])
    return Text("\n").join(filter(None, [description, text(evidence, "dim")]))


def _parts(repo: ResultRow) -> Iterator[RenderableType]:
    name = repo["repo"] or repo["title"] or repo["url"]
    yield text(name, "bold cyan")
    if repo["description"] not in (None, "", name):
        yield text(repo["description"])
    yield ""
    yield _facts(repo)
    if repo["score"]:
        yield heading(f"Score {repo['score']:.1f}")
        yield _score(repo)
    if repo["novelty_parts"] and repo["novelty_parts"]["novelty"] >= LEAST_NOVELTY:
        yield heading(f"Novelty {repo['novelty_parts']['novelty']:.2f}")
        yield _novelty(repo)
    for title, field in (("Linked from", "listed_in"), ("Entries inside it", "entries_inside")):
        if listings := repo[field]:
            yield heading(title)
            yield _listings(listings[:MOST_LISTINGS], with_urls=field == "entries_inside")
        if len(listings) > MOST_LISTINGS:
            yield text(f"and {len(listings) - MOST_LISTINGS:,} more, which --json gives", "dim")
    if repo["dropped_from"]:
        yield heading("Dropped from")
        yield _drops(repo["dropped_from"])
    if repo["similar"]:
        yield heading("Similar" if repo["kind"] == "list" else "Alternatives")
        yield _choices(repo["similar"])


def _facts(repo: ResultRow) -> Table:
    facts = {
        "url": repo["url"],
        "homepage": repo["homepage"],
        "kind": "a list" if repo["kind"] == "list" else None,
        "archived": "yes" if repo["archived"] else None,
        **{name: f"{repo[name]:,}" for name in ("stars", "forks") if repo[name] is not None},
        "language": repo["language"],
        "license": repo["license"],
        "topics": ", ".join(repo["topics"]),
        "fork of": repo["fork_of"],
        "formerly": ", ".join(repo["old_names"]),
        **{name: (repo[f"{name}_at"] or "")[:10] for name in ("created", "pushed", "fetched")},
    }
    if repo["repo"] and repo["outcome"] != Outcome.OK:
        state = f"{repo['outcome']} ({repo['reason']})" if repo["outcome"] else "not queued"
        facts["last try" if repo["fetched"] else "not fetched"] = state
    result = table(Column(style="dim", no_wrap=True), whole())
    for name, value in facts.items():
        if value:
            result.add_row(name, text(value))
    return result


def _score(repo: ResultRow) -> Table:
    parts = repo["score_parts"]
    pushed = f"last push {repo['pushed_at'][:10]}" if repo["pushed_at"] else "activity unknown"
    lists = f"{counted(repo['lists'], 'independent list')}, {parts['votes']:.2f} votes"
    result = table(number(), whole())
    result.add_row(f"{parts['lists']:.1f}", lists)
    result.add_row(f"+ {parts['stars']:.1f}", _stars(repo))
    result.add_row(f"+ {parts['activity']:.1f}", text(pushed))
    if repo["archived"]:
        result.add_row(f"× {parts['factor']}", "archived")
    return result


def _novelty(repo: ResultRow) -> Table:
    parts = repo["novelty_parts"]
    added = counted(parts["added_that_week"], "entry", "entries")
    result = table(number(), whole())
    first = f"first listed on {repo['listed_at']}, by {parts['first_list']}"
    result.add_row(f"{100 * parts['age']:.1f}", text(first))
    result.add_row(f"× {parts['stars']:.2f}", _stars(repo))
    result.add_row(f"× {parts['bulk']:.2f}", f"that list added {added} that week")
    return result


def _stars(repo: ResultRow) -> str:
    return "stars unknown" if repo["stars"] is None else counted(repo["stars"], "star")


def _drops(drops: list[ResultRow]) -> Table:
    result = table(whole("repository"), number("on"), whole("section"), whole("commit"))
    for each in drops:
        section = text(" › ".join(each["section"]))
        result.add_row(text(each["repo"], "cyan"), each["at"][:10], section, text(each["note"]))
    return result


def _listings(listings: list[ResultRow], *, with_urls: bool) -> Table:
    result = table(
        whole("repository"), number("vote"), number("listed"), whole("section"), whole("as")
    )
    for each in listings:
        said = ": ".join(filter(None, (each["title"], each["description"])))
        words = text(said) if each["kind"] == "entry" else text(f"(a mention) {said}", "dim")
        if with_urls:
            words.append("\n").append(text(each["url"], "dim"))
        result.add_row(
            text(each["repo"], "cyan"),
            f"{each['vote']:.2f}" if each["vote"] else "",
            text(each["listed_at"]),
            text(" › ".join(each["section"])),
            words,
        )
    return result
