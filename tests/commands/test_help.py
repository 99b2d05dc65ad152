import os
import pkgutil
import re
import subprocess
import sys

import pytest
import scrapy.commands
from scrapy.cmdline import execute
from scrapy.settings import Settings

import crawler.commands
from tests.web.sample import fill_sample


@pytest.mark.parametrize("command", ["export", "report", "search", "crawl"])
def test_no_width_turns_a_line_of_help_into_a_heading(command, monkeypatch, capsys):
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    wordings = set()
    for columns in range(50, 100, 3):
        monkeypatch.setenv("COLUMNS", str(columns))
        settings = Settings({"COMMANDS_MODULE": "crawler.commands"})
        with pytest.raises(SystemExit):
            execute(["scrapy", command, "-h"], settings)
        wordings.add("".join(capsys.readouterr().out.split()))
    assert len(wordings) == 1


def awesome_crawler(project, *words, **streams):
    command = [sys.executable, "-c", "from crawler.cli import main; main()", *words]
    streams = streams or {"capture_output": True}
    return subprocess.run(command, cwd=project.folder, env=project.env, text=True, **streams)


def test_the_overview_names_every_command_and_never_scrapy(project):
    overview = awesome_crawler(project, "-h").stdout
    modules = pkgutil.iter_modules([*crawler.commands.__path__, *scrapy.commands.__path__])
    assert {module.name for module in modules} <= set(re.findall(r"\w+", overview))
    assert "Find projects\n  search" in overview and "scrapy " not in overview


@pytest.mark.parametrize("words", [("settings", "-h"), ("search", "--limit")])
def test_a_usage_line_names_our_program(project, words):
    done = awesome_crawler(project, *words)
    assert f"awesome-crawler {words[0]} " in done.stdout + done.stderr
    assert "scrapy " not in done.stdout + done.stderr


def test_the_version(project):
    ours = f"awesome-crawler {crawler.__version__}\n"
    assert awesome_crawler(project, "--version").stdout == ours
    assert project.run("version").out == f"Scrapy {scrapy.__version__}\n{ours}"


def test_a_search_needs_no_scrapy_and_prints_the_same(project):
    fill_sample(project.storage())
    words = ["search", "crawler", "--json", "-s", f"DATA_DIR={project.data}"]
    by_scrapy = project.run(*words).out
    assert "Did you mean DATA_DIR?" in awesome_crawler(project, *words, "-s", "DATA_DIT=x").stderr
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = awesome_crawler(project, *words)
    assert done.stdout == by_scrapy != ""
    assert "crawler.search" in done.stderr and "scrapy" not in done.stderr


def test_a_mistyped_command(project):
    done = awesome_crawler(project, "serach", "x")
    assert done.returncode == 2
    assert done.stderr == "Error: There is no command 'serach'. Did you mean search?\n"


def test_help_for_a_reader_that_has_left(project):
    reading, writing = os.pipe()
    os.close(reading)
    done = awesome_crawler(project, "-h", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["site", "https://a.example/"], "crawl site -a seeds=https://a.example/"),
        (["https://a.example/"], "crawl site -a seeds=https://a.example/"),
        (["awesome_lists", "a/b", "c/d"], "crawl awesome_lists -a seeds=a/b,c/d"),
        (["sight"], "Name one spider: awesome_lists or site."),
    ],
)
def test_a_seed_in_the_wrong_place(project, words, hint):
    assert hint in project.run("crawl", *words, code=2).err
