"""The project as others get it: a wheel, a git URL, and an egg on scrapyd."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.harness import FAST, ROOT, Project, add_list, environment, free_port
from tests.services import wait_until
from tests.standin.git import GitServer

pytestmark = pytest.mark.slow
LIST = "ann/awesome-things"
BIN = Path(sys.executable).parent
CHECKOUT = [
    "pyproject.toml",
    "setup.py",
    "scrapyd_settings.py",
    "scrapy.cfg",
    "README.md",
    "LICENSE",
]
MY_SPIDER = """
import scrapy

class Mine(scrapy.Spider):
    name = "mine"

    async def start(self):
        self.logger.warning("Hello from %s", self.settings["GREETER"])
        yield {}
"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    shutil.copytree(
        ROOT / "crawler", folder / "crawler", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in CHECKOUT:
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def bare_python(tmp_path):
    """An environment with our dependencies and without us."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    # A folder added this way has its own .pth files, and so the editable install, ignored.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "env/bin/python"
    assert run(python, "-c", "import crawler", cwd=tmp_path, check=False).returncode
    return python


def run(*command, cwd, check=True):
    env = environment()
    env.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def wheel_of(checkout):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    return wheel


def git_url_of(checkout):
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@project.example"]
    for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
        run("git", *identity, *words, cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source_of", [wheel_of, git_url_of])
def test_an_install_works_outside_the_checkout(source_of, checkout, bare_python, tmp_path, github):
    things = add_list(github, LIST, "bo/jar")
    GitServer(github, tmp_path / "git").commit(LIST, things.tree(), days_ago=3)
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(bare_python, "-m", "pip", *install, source_of(checkout), cwd=tmp_path)
    shutil.rmtree(checkout)

    program, folder = bare_python.with_name("awesome-crawler"), tmp_path / "elsewhere"
    folder.mkdir()
    (folder / "mine.py").write_text("def mark(page):\n    return {'seen': True}\n")
    settings = [f"GITHUB_URL={github.url}", "DOWNLOAD_DELAY=0", "PAGE_PROCESSORS=mine.mark"]
    options = [part for setting in settings for part in ("-s", setting)]
    crawled = run(program, "crawl", "awesome_lists", "-a", f"seeds={LIST}", *options, cwd=folder)
    assert "Next: awesome-crawler top" in crawled.stderr
    assert run(program, "export", "repos", cwd=folder).stdout.count('"seen":true') == 2
    run(program, "report", "-o", "report.html", cwd=folder)
    assert "bo/jar" in (folder / "report.html").read_text()

    run(program, "history", *options, cwd=folder)
    found = run(program, "search", "jar", "--json", cwd=folder).stdout
    assert json.loads(found.splitlines()[0])["newly_listed"]
    run(program, "backup", "catalog.zip", cwd=folder)
    run(program, "restore", "catalog.zip", "-s", "DATA_DIR=restored", cwd=folder)
    (folder / "README.md").write_text(things.readme)
    assert "no problems" in run(program, "audit", "README.md", *options, cwd=folder).stdout
    env = environment(PYTHONPATH="")
    command = [program, "serve", "--port", "0", "-s", "DATA_DIR=restored"]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as site:
        try:
            url = re.search(r"http://\S+", site.stdout.readline())[0]
            with build_opener(ProxyHandler({})).open(url) as front_page:
                assert b"/project/bo/jar" in front_page.read()
        finally:
            site.terminate()


def documented_commands(python, port):
    """The scrapyd commands of docs/deployment.md, for the environment of `python`."""
    block = re.search(r"```sh\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1]
    lines = block.replace("\\\n", "").replace("6800", str(port)).splitlines()
    # The dependencies are there already, but their scripts name another Python.
    return [
        [python, BIN / program, *words] if (BIN / program).exists() else [program, *words]
        for program, *words in (shlex.split(line, comments=True) for line in lines)
    ]


def test_scrapyd_as_the_manual_says(checkout, bare_python, tmp_path, github, cleanup):
    add_list(github, LIST, *(f"owner/project-{number}" for number in range(40)))
    node, port = tmp_path / "node", free_port()
    install, serve, deploy, first_job = documented_commands(bare_python, port)
    run(*install, "--no-index", "--no-build-isolation", cwd=checkout)
    run(bare_python, "-c", "import crawler", cwd=tmp_path)
    node.mkdir()
    conf = (ROOT / "docs/scrapyd.conf").read_text()
    (node / "scrapyd.conf").write_text(conf.replace("6800", str(port)))
    log = cleanup.enter_context((node / "scrapyd.log").open("wb"))
    env = environment(GITHUB_URL=github.url)
    env.pop("PYTHONPATH", None)
    scrapyd = subprocess.Popen(serve, cwd=node, env=env, stdout=log, stderr=log)
    cleanup.callback(scrapyd.wait)
    cleanup.callback(scrapyd.terminate)
    wait_until(lambda: b"Scrapyd" in (node / "scrapyd.log").read_bytes())

    def call(name, **fields):
        url, query = f"http://127.0.0.1:{port}/{name}.json", urlencode(fields, doseq=True)
        request = (f"{url}?{query}",) if name == "listjobs" else (url, query.encode())
        with build_opener(ProxyHandler({})).open(*request) as response:
            answer = json.load(response)
        assert answer["status"] == "ok", answer
        return answer

    def schedule(delay, spider="awesome_lists", **arguments):
        settings = FAST | {"DOWNLOAD_DELAY": delay}
        settings["PAGE_PROCESSORS"] = "crawler.mine.mark"
        pairs = [f"{name}={value}" for name, value in settings.items()]
        return call("schedule", **project, spider=spider, setting=pairs, **arguments)["jobid"]

    def log_of(job):
        wait_until(lambda: job in [each["id"] for each in call("listjobs", **project)["finished"]])
        return next(node.glob(f"logs/*/*/{job}.log")).read_text()

    project = {"project": "awesome_crawler"}
    (checkout / "crawler/mine.py").write_text("def mark(page):\n    return {'from': __file__}\n")
    (checkout / "crawler/spiders/mine.py").write_text(MY_SPIDER)
    with (checkout / "crawler/settings.py").open("a") as settings:
        settings.write('GREETER = "the egg"\n')
    config = checkout / "scrapy.cfg"
    config.write_text(config.read_text().replace("6800", str(port)))
    before = set(checkout.rglob("*"))
    deployed = run(*deploy, cwd=checkout)
    assert '"status": "ok"' in deployed.stdout, deployed.stdout + deployed.stderr
    assert set(checkout.rglob("*")) <= before

    first = schedule(0.2, seeds=LIST)
    github.wait_for(5, timeout=60)
    call("cancel", **project, job=first)
    assert "Paused" in log_of(first)
    second = log_of(schedule(0, seeds=LIST))
    assert "Finished" in second and "Next: awesome-crawler top" in second
    repos = Project(node).export("repos")
    assert len(repos) == len(github.paths()) == 41
    assert all(".egg/crawler/mine.py" in repo["extra"]["from"] for repo in repos)
    assert "ERROR: Error: No seed could be read" in log_of(schedule(0, seeds="no/such"))
    assert "Hello from the egg" in log_of(schedule(0, spider="mine"))
    add_list(github, "vinta/awesome-python")
    assert "Finished" in log_of(json.loads(run(*first_job, cwd=tmp_path).stdout)["jobid"])


@pytest.mark.skipif(not (ROOT / ".venv/.base").exists(), reason="make has not set up .venv")
def test_make_crawl_with_no_network_points_to_the_demo(tmp_path):
    command = ["make", "crawl", f"ARGS=-s DATA_DIR={tmp_path}", f"BIN={BIN}"]
    done = subprocess.run(command, cwd=ROOT, env=environment(), capture_output=True, text=True)
    assert done.returncode == 1
    assert "connection refused" in done.stderr and "make demo" in done.stderr


def modules_only_for_developers():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    dev, demo = ({Requirement(each).name for each in extras[name]} for name in ("dev", "demo"))
    return [
        module
        for module, packages in packages_distributions().items()
        if set(map(canonicalize_name, packages)) <= dev - demo
    ]


def test_the_demo_shows_a_catalog_without_the_dev_extra(project):
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules_only_for_developers()}))"
    done = subprocess.run(
        [sys.executable, "-c", f"{hide}; from tests import demo; demo.main()"],
        cwd=project.folder,
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Finished" in done.stderr and "$ scrapy top" in done.stdout
    assert (project.folder / "demo-data/report.html").exists()
