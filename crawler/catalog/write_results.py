"""Send each result to the tables that it bears on."""

from collections.abc import Sequence

from crawler.catalog.batch import Batch
from crawler.catalog.losses.held import write_held
from crawler.catalog.results import FetchResult, Kind, moved
from crawler.catalog.visits import read_visits, updated_visit, write_visits
from crawler.catalog.write_links import LinkPage, write_links
from crawler.catalog.write_pages import write_page_gone, write_page_moved, write_pages
from crawler.catalog.write_repos import write_gone, write_rename, write_repos
from crawler.github.keys import split_sub_page_key
from crawler.storage.outcomes import Outcome


def write_results(batch: Batch, results: Sequence[FetchResult]) -> None:
    recorded = [result for result in results if result.content and result.content.record]
    for result in results:
        if (result.kind, result.outcome) == (Kind.PAGE, Outcome.MOVED) and not result.is_diverted:
            write_page_moved(batch, result)
    write_pages(batch, [result for result in recorded if result.kind == Kind.PAGE])
    former_keys = write_repos(batch, [result for result in recorded if result.kind == Kind.REPO])
    answered = {result.key for result in results if result.outcome}
    results = [
        *results,
        *(
            moved(FetchResult(key, Kind.REPO, visit.depth), former_keys[key], batch.stamp)
            for key, visit in read_visits(batch.db, former_keys.keys() - answered).items()
        ),
    ]
    _write_link_pages(batch, results)
    for result in results:
        if result.new_name:
            write_rename(batch, result.key, result.new_name)
        elif (result.kind, result.outcome) == (Kind.REPO, Outcome.GONE):
            write_gone(batch, result.key)
        elif (result.kind, result.outcome) == (Kind.PAGE, Outcome.GONE):
            write_page_gone(batch, result)
    _write_visits(batch, results)
    write_held(batch, results)


def _write_link_pages(batch: Batch, results: Sequence[FetchResult]) -> None:
    homes, sub_pages = [], []
    for result in results:
        content = result.content
        if not content or content.links is None:
            continue
        has_sub_pages = any(outlink.kind == Kind.SUB_PAGE for outlink in content.outlinks or ())
        if record := content.record:
            whole = not record["readme_truncated"]
            homes.append(
                LinkPage(record["id"], record["repo"], "", content.links, whole, has_sub_pages)
            )
        elif result.kind == Kind.SUB_PAGE and (data := result.data):
            path = "" if data.get("is_readme") else split_sub_page_key(result.key)[1]
            sub_pages.append(
                LinkPage(
                    data["list_id"], data["list"], path, content.links, has_sub_pages=has_sub_pages
                )
            )
            if not path:
                batch.db.execute(
                    "UPDATE repos SET readme_truncated = 0 WHERE id = ?", data["list_id"]
                )
    write_links(batch, homes + sub_pages)


def _write_visits(batch: Batch, results: Sequence[FetchResult]) -> None:
    stored = read_visits(batch.db, {result.key for result in results})
    visits = dict(stored)
    for result in results:
        old = visits.get(result.key)
        new = visits[result.key] = updated_visit(old, result, batch.now, batch.pass_id)
        if old:
            batch.replace_raw_page(old.html_sha256, new.html_sha256)
            # Also for a deeper result: of a commit's records for one key, the last was written.
            if result.depth != old.depth:
                table = "repos" if new.kind == Kind.REPO else "pages"
                batch.db.execute(
                    f"UPDATE {table} SET depth = ? WHERE key = ? AND depth > ?",
                    new.depth,
                    new.key,
                    new.depth,
                )
    write_visits(batch.db, stored, visits.values())
