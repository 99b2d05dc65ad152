"""What `show` prints."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Column, Table

from crawler.cli.print_ranking import ranking
from crawler.search.summaries import Row
from crawler.storage.outcomes import Outcome
from crawler.terminal.console import counted, heading, number, show, table, text, whole

MOST_LISTINGS = 20


def print_repository(repo: Row) -> None:
    show(*_parts(repo))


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
        yield ranking(repo["similar"])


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
