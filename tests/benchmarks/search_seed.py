"""A search of 132,000 real repositories through kills: what it finds, in how many requests."""

import argparse
import gzip
import json
import random
import re
import tempfile
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import psutil

from tests.harness import Project
from tests.standin import GitHub, Reply
from tests.standin.search import matching, search
from tests.standin.shared import SHARED

FIRST_CREATED = datetime(2008, 2, 1, tzinfo=UTC).timestamp()
LAST_CREATED = datetime(2026, 10, 1, tzinfo=UTC).timestamp()
STARS_GIVEN_A_SEARCH = 5
_STRING = r'("(?:[^"\\]|\\.)*")'
_SEARCH = re.compile(rf"query: {_STRING}, first: (\d+)(?:, after: {_STRING})?")
_REPOSITORY = re.compile(r'(r\d+): repository\(owner: "(.*?)", name: "(.*?)"\)')


def fill(github, rng, every):
    """The facts have no creation dates, so they are made up, and more are recent."""
    with gzip.open(SHARED / "corpus" / "facts.jsonl.gz") as lines:
        for line in list(lines)[::every]:
            facts = json.loads(line)
            stars = facts.get("stars") or 0
            created = rng.triangular(FIRST_CREATED, LAST_CREATED, LAST_CREATED)
            github.add(
                facts["repo"],
                # This puts more than GitHub's cap at one star count.
                stars=100 if 90 <= stars < 100 else stars,
                description=facts.get("description"),
                language=facts.get("language"),
                created_at=f"{datetime.fromtimestamp(created, UTC):%Y-%m-%dT%H:%M:%SZ}",
            )


class QuickApi:
    """Answers our two queries without GraphQL's executor, which would take most of the time."""

    def __init__(self, github, rng, wanted):
        self.github, self.rng, self.wanted = github, rng, wanted
        self.unsearchable = ()
        self.searches = 0
        # Stars are only added, and only to matches, so a query's matches stay the same.
        self._matches = cache(lambda query: matching(github.repos.values(), query))

    def search_results(self, query):
        return sorted(self._matches(query), key=lambda repo: (-repo.stars, repo.id))

    def __call__(self, visit):
        query = json.loads(visit.body)["query"]
        visit.body = b""
        if asked := _SEARCH.search(query):
            data = {"r0": self._search(*(json.loads(part or "null") for part in asked.groups()))}
        else:
            fields = _REPOSITORY.findall(query)
            data = {alias: facts_of(self.github.find(f"{o}/{n}")) for alias, o, n in fields}
        return Reply(json.dumps({"data": data}), content_type="application/json")

    def _search(self, query, first, after):
        self.searches += 1
        for repo in self.rng.sample(self.wanted, STARS_GIVEN_A_SEARCH):
            repo.stars += 1
        count, repos, cursor = search(self, query, first, after)
        page_info = {"hasNextPage": bool(cursor), "endCursor": cursor}
        return {"repositoryCount": count, "pageInfo": page_info, "nodes": [*map(match_of, repos)]}


def match_of(repo):
    return {
        "databaseId": repo.id,
        "nameWithOwner": repo.name,
        "isPrivate": False,
        "createdAt": repo.created_at,
        "stargazerCount": repo.stars,
    }


def facts_of(repo):
    absent = ("homepageUrl", "pushedAt", "licenseInfo", "parent", "dotGithub", "docs")
    return {
        **match_of(repo),
        **dict.fromkeys(absent),
        "isArchived": False,
        "description": repo.description,
        "forkCount": 0,
        "primaryLanguage": repo.language and {"name": repo.language},
        "defaultBranchRef": {"name": "main"},
        "repositoryTopics": {"nodes": []},
        "root": {"entries": [{"name": "README.md", "type": "blob", "mode": 0o100644}]},
        "guess0": {"text": f"# {repo.name}\n\n{repo.description or ''}", "isTruncated": False},
    }


def memory_by_request(running, log):
    """The crawl's own process, until its last request."""
    process, sizes = psutil.Process(running.process.pid), {}
    while running.process.poll() is None:
        sizes.setdefault(len(log), process.memory_info().rss / 1e6)
        time.sleep(0.2)
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--every", type=int, default=1, help="take every Nth repository")
    options = parser.parse_args()
    rng, query = random.Random(0), "stars:>=100"
    with GitHub() as github, tempfile.TemporaryDirectory() as folder:
        fill(github, rng, options.every)
        wanted = matching(github.repos.values(), query)
        at_100 = sum(repo.stars == 100 for repo in wanted)
        print(f"{len(github.repos):,} repositories: {len(wanted):,} match, {at_100:,} at 100 stars")
        api = github.api.intercept = QuickApi(github, rng, wanted)
        project, log = Project(Path(folder)).use(github), github.api.log

        def start():
            return project.start("crawl", "awesome_lists", search=query, DEPTH_LIMIT=1)

        # All in the first half, so that one long run shows whether memory grows.
        for moment in sorted(rng.sample(range(1, len(wanted) // 65), options.kills)):
            running = start()
            target = max(moment, len(log) + 1)
            github.api.wait_for(lambda target=target: len(log) >= target, timeout=900)
            time.sleep(rng.uniform(0, 0.05))
            running.kill()
        running = start()
        sizes = memory_by_request(running, log)
        print(running.wait(0).err)
        with project.storage().existing_catalog() as catalog:
            found = {key for (key,) in catalog.rows("SELECT key FROM repos")}
    assert found == {repo.name.lower() for repo in wanted}, f"found {len(found):,}"
    print(f"Found all {len(found):,} through {options.kills} kills, in {len(log):,} requests")
    print(f"{len(found) / len(log):.1f} repositories a request; {api.searches:,} were searches")
    shown = list(sizes.items())[:: -max(len(sizes) // 6, 1)][::-1]
    print("Memory in the last run:", ", ".join(f"{mb:.0f} MB at request {n:,}" for n, mb in shown))


if __name__ == "__main__":
    main()
