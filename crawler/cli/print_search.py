"""Print the results of `search` and `top`, and what `show` says of a repository."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from crawler.cli.console import heading, number, show, table, text, whole
from crawler.search.profiles import Row
from crawler.storage.outcomes import Outcome
from crawler.text import counted

MOST_LISTINGS = 20
WIDEST_NAME = 48
NUMBERS = {
    "novelty": "{:.2f}",
    "lists_gained": "{:+}",
    "stars_gained": "{:+,}",
    "score": "{:.1f}",
    "lists": "{}",
    "stars": "{:,}",
}


def print_ranking(rows: list[Row]) -> None:
    show(_ranking(rows))


def print_repository(repo: Row) -> None:
    show(*_parts(repo))


def _ranking(rows: list[Row]) -> Table:
    names = [text(row["repo"] or row["url"], "bold cyan") for row in rows]
    width = min(max(cell_len(name.plain) for name in names), WIDEST_NAME)
    kinds = {row["kind"] for row in rows}
    numbers = [name for name in NUMBERS if name in rows[0] and kinds != {"page"}]
    header = "repository or link" if "link" in kinds else "repository"
    if kinds == {"page"}:
        header = "page"
    result = table(
        Column(header, overflow="fold", min_width=width),
        *(number(name.replace("_", " ")) for name in numbers),
        Column("description", no_wrap=True, ratio=1),
    )
    result.expand = True
    for name, row in zip(names, rows, strict=True):
        result.add_row(name, *(_number(row, column) for column in numbers), _description(row))
    return result


def _number(row: Row, name: str) -> str:
    return "" if row[name] is None or row["kind"] == "page" else NUMBERS[name].format(row[name])


def _description(row: Row) -> Text:
    flag = Text("(archived) " if row["archived"] else "", "yellow")
    said = [row["title"] if row["kind"] == "link" else None, row["description"]]
    description = Text.assemble(flag, text(": ".join(filter(None, said))))
    if matched := row.get("matched"):
        place = text("in " + " › ".join([matched["list"], *matched["section"]]), "dim")
        return Text("\n").join([description, place]) if description else place
    return description


def _parts(repo: Row) -> Iterator[RenderableType]:
    yield text(repo["repo"] or repo["title"] or repo["url"], "bold cyan")
    if repo["description"]:
        yield text(repo["description"])
    yield ""
    yield _facts(repo)
    yield heading(f"Score {repo['score']:.1f}")
    yield _score(repo)
    if listings := repo["listed_in"]:
        yield heading("Linked from")
        yield _listings(listings[:MOST_LISTINGS])
        if len(listings) > MOST_LISTINGS:
            yield text(f"and {len(listings) - MOST_LISTINGS:,} more, which --json gives", "dim")
    if repo["similar"]:
        yield heading("Similar")
        yield _ranking(repo["similar"])


def _facts(repo: Row) -> Table:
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


def _score(repo: Row) -> Table:
    parts = repo["score_parts"]
    stars = "stars unknown" if repo["stars"] is None else counted(repo["stars"], "star")
    pushed = f"last push {repo['pushed_at'][:10]}" if repo["pushed_at"] else "activity unknown"
    lists = f"{counted(repo['lists'], 'independent list')}, {parts['votes']:.2f} votes"
    result = table(number(), whole())
    result.add_row(f"{parts['lists']:.1f}", lists)
    result.add_row(f"+ {parts['stars']:.1f}", stars)
    result.add_row(f"+ {parts['activity']:.1f}", text(pushed))
    if repo["archived"]:
        result.add_row(f"× {parts['factor']}", "archived")
    return result


def _listings(listings: list[Row]) -> Table:
    result = table(whole("repository"), number("vote"), whole("section"), whole("as"))
    for each in listings:
        said = ": ".join(filter(None, (each["title"], each["description"])))
        result.add_row(
            text(each["repo"], "cyan"),
            f"{each['vote']:.2f}" if each["vote"] else "",
            text(" › ".join(each["section"])),
            text(said) if each["kind"] == "entry" else text(f"(a mention) {said}", "dim"),
        )
    return result
