"""`make demo`: the real commands, against a stand-in GitHub with made-up repositories."""

import os
import random
import shlex
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.storage import Storage
from crawler.text.times import iso
from tests.standin import GitHub, worlds
from tests.standin.git import GitServer
from tests.standin.worlds.catalog import NEWCOMERS

DATA = Path("demo-data")
DAYS_BETWEEN_CRAWLS = 21
# Name, language, stars, description, and the subjects of the lists that add it.
ARRIVALS = [
    ("tidewater-io/driftnet", "Rust", 780, "Web crawler that resumes after a crash", ["crawling"]),
    ("moth-labs/lanternsql", "Go", 1240, "SQL over log files", ["databases", "terminal"]),
    ("fernhollow/sealbox", "Zig", 215, "Encrypted backups in one binary", ["self-hosting"]),
]

# What a list dropped before the first crawl, and the entry that it stood before.
DROPPED = "- [creepy](https://github.com/oldmill-soft/creepy) - Simple web crawler with a queue.\n"
DROPPED_BEFORE = "- [orbweaver]"


def scrapy(*words, settings=(), token=""):
    print(f"\n$ scrapy {shlex.join(words)}", flush=True)
    options = [part for setting in (f"DATA_DIR={DATA}", *settings) for part in ("-s", setting)]
    command = [sys.executable, "-m", "scrapy.cmdline", *words, *options]
    subprocess.run(command, check=True, env=os.environ | {"GITHUB_TOKEN": token})


def backdate_catalog():
    """Stars are kept by day, so two crawls on one day would show no gain."""
    then = iso(time.time() - DAYS_BETWEEN_CRAWLS * 86400)
    with Storage(DATA).catalog() as db:
        db.execute("UPDATE star_history SET day = ?", then[:10])
        db.execute("UPDATE links SET first_seen = ?", then)


def write_past(git, repo):
    """Give a list a git history, in which it adds the newcomers one by one."""
    files = repo.tree()
    waiting = [name for name in NEWCOMERS if f"/{name})" in "".join(files.values())]

    def commit(subject, days_ago):
        version = {
            path: "".join(
                line
                for line in text.splitlines(keepends=True)
                if not any(f"/{name})" in line for name in waiting)
            )
            for path, text in files.items()
        }
        git.commit(repo.name, version, subject, days_ago=days_ago)

    if repo.name.endswith("/awesome-crawling"):
        files["README.md"] = repo.readme.replace(DROPPED_BEFORE, DROPPED + DROPPED_BEFORE)
        commit("Start the list", 1100)
        files = repo.tree()
        commit("Remove creepy: no release since 2019", 400)
    else:
        commit("Start the list", 1100)
    while waiting:
        commit(f"Add {waiting.pop()}", 40 + 30 * len(waiting))


def let_time_pass(github):
    """Stars grow, lists add and drop entries, and a project is archived and one renamed."""
    for repo in github.repos.values():
        repo.stars += int(repo.stars**0.5 * 12 * random.Random(repo.name).random() ** 3)
    lists = {repo.name.partition("/awesome-")[2]: repo for repo in github.repos.values()}
    for name, language, stars, description, subjects in ARRIVALS:
        facts = {"description": description, "language": language, "stars": stars}
        short_name = github.add(name, f"{description}.\n", **facts).short_name
        for subject in subjects:
            entry = f"- [{short_name}](https://github.com/{name}) - {description}."
            lists[subject].readme += f"\n## Newcomers\n\n{entry}\n"
    lines = lists["crawling"].readme.splitlines(keepends=True)
    lists["crawling"].readme = "".join(line for line in lines if "[wordmill]" not in line)
    github.find("nightjar-io/pagewalk").archived = True
    github.rename("burrowlabs/molehill", "burrowlabs/mole")


def main():
    if not shutil.which("git"):
        sys.exit("The demo needs git, to read the history of its lists.")
    shutil.rmtree(DATA, ignore_errors=True)
    with GitHub() as github, TemporaryDirectory() as folder:
        worlds.demo(github)
        git = GitServer(github, folder)
        lists = [repo for repo in github.repos.values() if "awesome-list" in repo.topics]
        for repo in lists:
            write_past(git, repo)
        settings = [f"GITHUB_URL={github.url}", f"GITHUB_API_URL={github.api_url}"]
        settings.append("DOWNLOAD_DELAY=0.03")
        # Only the API tells of last pushes. The second crawl reads pages, which need no token.
        scrapy("crawl", "awesome_lists", "-a", "source=api", settings=settings, token=github.token)
        print(f"\nNow pretend that {DAYS_BETWEEN_CRAWLS} days go by.")
        backdate_catalog()
        let_time_pass(github)
        for repo in lists:
            git.commit(repo.name, repo.tree(), "Bring the list up to date", days_ago=3)
        scrapy("crawl", "awesome_lists", settings=[*settings, "DELTAFETCH_RESET=True"])
        scrapy("history", settings=settings)
    scrapy("top", "--limit", "5")
    scrapy("top", "--novel", "--limit", "5")
    scrapy("search", "web", "crawler", "--limit", "5")
    scrapy("show", "oldmill-soft/creepy")
    scrapy("changes", "--since", "1mo")
    scrapy("report", "-o", str(DATA / "report.html"))
    print("\nEvery repository above is made up. To open the site at http://127.0.0.1:8000/, run:")
    if not find_spec("fastapi"):
        print("  .venv/bin/pip install --constraint constraints.txt --editable '.[serve]'")
    print(f"  .venv/bin/scrapy serve -s DATA_DIR={DATA}")


if __name__ == "__main__":
    main()
