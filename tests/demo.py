"""`make demo`: the real commands, against a stand-in GitHub with made-up repositories."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.standin import GitHub, worlds

DATA = Path("demo-data")


def scrapy(*words, settings=()):
    print(f"\n$ scrapy {shlex.join(words)}", flush=True)
    options = [part for setting in (f"DATA_DIR={DATA}", *settings) for part in ("-s", setting)]
    subprocess.run([sys.executable, "-m", "scrapy.cmdline", *words, *options], check=True)


def main():
    shutil.rmtree(DATA, ignore_errors=True)
    with GitHub() as github:
        worlds.demo(github)
        settings = [f"GITHUB_URL={github.url}", "DOWNLOAD_DELAY=0.03"]
        scrapy("crawl", "awesome_lists", settings=settings)
    scrapy("top", "--limit", "5")
    scrapy("search", "web", "crawler", "--limit", "5")
    scrapy("report", "-o", str(DATA / "report.html"))
    print(f"\nEvery repository above is made up. To look further, add -s DATA_DIR={DATA}:")
    print(f"  .venv/bin/scrapy top --novel -s DATA_DIR={DATA}")


if __name__ == "__main__":
    main()
