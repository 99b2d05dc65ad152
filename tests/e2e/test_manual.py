"""Runs the commands of the manual as they are written, with made-up hosts and names in theirs."""

import re
import shlex
import shutil

import pytest

from tests.harness import ROOT, listing
from tests.standin import Reply, html, worlds
from tests.standin.git import GitServer

pytestmark = pytest.mark.slow

COMMAND = re.compile(r"^ *scrapy (.*)", re.M)
# These need a model, a browser, a bucket or another project, or they wait. Each has its own tests.
NOT_RUN = re.compile(r"^(embed|serve|crawl shop|shell \S+$)|render=|s3://|jobs/shop|CRAWL_WINDOW")
NAMES = {
    "OWNER/LIST": "sindresorhus/awesome",
    "OWNER/REPO": "sindresorhus/awesome",
    "fdehau/tui-rs": "nightjar-io/pagewalk",
    "awesome-rust": "awesome-crawling",
}
LISTS_NAMED = ("vinta/awesome-python", "avelino/awesome-go")
FILES = {
    "README.md": "# Tools\n\n## Birds\n\n- [Birds](#birds)\n",
    "docs/more.md": "[Back](../README.md#tools)\n",
    "lists.csv": "name,repo\nAwesome,sindresorhus/awesome\n",
    "mine.py": "class Tidy:\n    def process_item(self, item):\n        return item\n",
}


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    lines = (line.partition(" | ")[0] for block in blocks for line in COMMAND.findall(block))
    return [line for line in lines if not NOT_RUN.search(line)]


PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if commands_of(page)
]


@pytest.fixture
def filled(project, github, server, tmp_path):
    """A project that has crawled the lists and a blog, with the files that the manual names."""
    worlds.demo(github)
    for name in LISTS_NAMED:
        github.add(name, listing("nightjar-io/pagewalk", "burrowlabs/molehill"), stars=2000)
    git = GitServer(github, tmp_path / "git")
    for repo in github.repos.values():
        if "awesome" in repo.name:
            git.commit(repo.name, repo.tree())
    paths = ("/docs/", "/guide", "/recipes/soup")
    server.pages["/"] = Reply(html(*paths))
    server.pages |= {path: Reply(html("/", title=path)) for path in paths}

    project.use(github)
    project.crawl(",".join(["sindresorhus/awesome", *LISTS_NAMED]), DEPTH_LIMIT=1)
    project.crawl_site(server.url)
    (project.folder / "docs").mkdir()
    for name, text in FILES.items():
        (project.folder / name).write_text(text)
    seed = project.repos()["sindresorhus/awesome"]["html_sha256"]
    shutil.copy(next(project.data.rglob(f"{seed}.html.gz")), project.folder / "saved-page.html.gz")
    return project


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_of_a_page_works(page, filled, github, server, request):
    (site_job,) = filled.data.glob("jobs/site-*")
    local = NAMES | {
        "https://github.com": github.url,
        "https://blog.example": server.url,
        "https://example.com": server.url,
        "jobs/site-21cc31b5e222": f"jobs/{site_job.name}",
    }
    for line in commands_of(page):
        for written, meant in local.items():
            line = line.replace(written, meant)
        if "postgresql://" in line:
            url = request.getfixturevalue("postgres").new_database()
            line = re.sub(r"postgresql://\S+", url, line)
        assert not re.search(r"https?://(?!127\.0\.0\.1:)", line), "it would leave this machine"
        ended = filled.run(*shlex.split(line, comments=True))
        assert ended.out or ended.err or " -o " in line, line
