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

from crawler.storage import Storage
from crawler.text.times import iso
from tests.standin import GitHub, worlds

DATA = Path("demo-data")
DAYS_BETWEEN_CRAWLS = 21
# Name, language, stars, description, and the subjects of the lists that add it.
ARRIVALS = [
    ("tidewater-io/driftnet", "Rust", 780, "Web crawler that resumes after a crash", ["crawling"]),
    ("moth-labs/lanternsql", "Go", 1240, "SQL over log files", ["databases", "terminal"]),
    ("fernhollow/sealbox", "Zig", 215, "Encrypted backups in one binary", ["self-hosting"]),
]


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
    shutil.rmtree(DATA, ignore_errors=True)
    with GitHub() as github:
        worlds.demo(github)
        settings = [f"GITHUB_URL={github.url}", f"GITHUB_API_URL={github.api_url}"]
        settings.append("DOWNLOAD_DELAY=0.03")
        # Only the API tells of last pushes. The second crawl reads pages, which need no token.
        scrapy("crawl", "awesome_lists", "-a", "source=api", settings=settings, token=github.token)
        print(f"\nNow pretend that {DAYS_BETWEEN_CRAWLS} days go by.")
        backdate_catalog()
        let_time_pass(github)
        scrapy("crawl", "awesome_lists", settings=[*settings, "DELTAFETCH_RESET=True"])
    scrapy("top", "--limit", "5")
    scrapy("search", "web", "crawler", "--limit", "5")
    scrapy("changes")
    scrapy("report", "-o", str(DATA / "report.html"))
    print("\nEvery repository above is made up. To open the site at http://127.0.0.1:8000/, run:")
    if not find_spec("fastapi"):
        print("  .venv/bin/pip install --constraint constraints.txt --editable '.[serve]'")
    print(f"  .venv/bin/scrapy serve -s DATA_DIR={DATA}")


if __name__ == "__main__":
    main()
