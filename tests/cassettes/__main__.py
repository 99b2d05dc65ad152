"""Records a cassette: of the stand-in's made-up pages, or with --url, of GitHub itself."""

import argparse
import tempfile
from pathlib import Path

from tests.cassettes import FOLDER, HANDLERS
from tests.harness import Project, add_list
from tests.standin import GitHub

SEED = "ann/awesome-things"


def record(cassette, url, seeds, **settings):
    cassette.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), GITHUB_URL=url, DOWNLOAD_HANDLERS=HANDLERS, **settings)
        ended = project.crawl(seeds, CASSETTE=cassette.resolve(), CASSETTE_MODE="once")
    print(ended.err)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.cassettes", description=__doc__)
    parser.add_argument("--url", help="such as https://github.com")
    parser.add_argument("--seeds", default="sindresorhus/awesome", help="with --url")
    parser.add_argument("--output", type=Path, default=FOLDER / "small-list.json")
    options = parser.parse_args()
    if options.url:
        record(
            options.output, options.url, options.seeds, DOWNLOAD_DELAY=1, CLOSESPIDER_PAGECOUNT=10
        )
        return
    with GitHub() as github:
        github.add("bo/Jar", "A cache.", stars=1200, topics=["cache"], layout="2022")
        github.remove("no/such")
        add_list(github, SEED, "bo/jar", "old/name", "no/such")
        github.rename("old/name", "new/name")
        record(options.output, github.url, SEED)


if __name__ == "__main__":
    main()
