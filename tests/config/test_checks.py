import inspect
import re

import pytest
from scrapy.settings import Settings

from crawler import settings as our_settings
from crawler.config.checks import SCRAPY_DEFAULTS, check_imports, check_settings, near_misses
from crawler.config.values import rules
from crawler.errors import BadUsage


def ours(**given):
    settings = Settings()
    settings.setmodule(our_settings)
    settings.setdict(given, priority="cmdline")
    return settings


def check(settings):
    check_settings(settings)
    check_imports(settings, names=settings)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("kept")
    return tmp_path


def test_the_defaults_pass_without_a_word(caplog):
    check(Settings())
    check(ours())
    assert not caplog.records


def test_every_setting_of_the_project_is_known():
    assigned = re.findall(r"^([A-Z_]+)(?::.*)? = ", inspect.getsource(our_settings), re.M)
    assert "DATA_DIR" in assigned and set(assigned) <= set(rules(ours()))


def test_no_number_or_switch_of_scrapys_takes_a_word():
    names = [name for name, value in SCRAPY_DEFAULTS.items() if isinstance(value, int | float)]
    assert len(names) > 80
    for name in names:
        with pytest.raises(BadUsage, match=f"^{name}='many' must be"):
            check_settings(Settings({name: "many"}))


@pytest.mark.parametrize(
    "pair",
    [
        "LOGSTATS_INTERVAL=1m",
        "RETRY_ENABLED=no",
        "LOG_LEVEL=loud",
        "LOG_LEVEL=info",
        "LOG_FORMAT=%(message",
        "DATA_DIR=",
        "DEPTH_LIMIT=-1",
        "DEPTH_LIMIT=1.5",
        "DOWNLOAD_DELAY=nan",
        "DOWNLOAD_TIMEOUT=0",
        "CONCURRENT_ITEMS=0",
        "PAGE_PROCESSOR_TIMEOUT=0s",
        "RETRY_DELAY=soon",
        "RETRY_HTTP_CODES=500;503",
        "FEED_EXPORT_ENCODING=utf-9",
        "GITHUB_URL=github",
        "BLOCKED_DOMAINS=a.org/path",
        'ITEM_PIPELINES={"json.loads": "first"}',
        'ITEM_PIPELINES={"absent.Pipeline": 1}',
        'ADDONS={"json.Absent": 1}',
        'DOWNLOAD_HANDLERS={"http": "absent.Handler"}',
        'FEEDS={"out.csv": "csv"}',
        "DUPEFILTER_CLASS=absent",
        "SPIDER_MODULES=absent",
        "PAGE_PROCESSORS=absent.function",
        "LOG_FILE=absent/log",
        "LOG_FILE=.",
    ],
)
def test_a_bad_value_is_named_in_one_line(pair):
    name, value = pair.split("=", 1)
    with pytest.raises(BadUsage, match=rf"^{name}[=:][^\n]+$"):
        check(ours(**{name: value}))


@pytest.mark.parametrize(
    ("uri", "feed", "problem"),
    [
        ("file/out.csv", {}, "Not a directory"),
        (".", {"format": "csv"}, "it is a folder"),
        ("out.yaml", {}, "unknown format 'yaml'"),
        ("out.csv", {"format": "cvs"}, "unknown format 'cvs'"),
        ("out.csv", {"batch_item_count": 5}, "%(batch_id)d"),
        ("sftp://me:secret@127.0.0.1/out.csv", {}, "feed sftp://127.0.0.1/out.csv has the unknown"),
    ],
)
def test_a_feed_that_cannot_be_written_is_refused(uri, feed, problem):
    with pytest.raises(BadUsage, match=re.escape(problem)):
        check_settings(ours(FEEDS={uri: feed}))


def test_what_scrapy_accepts_passes_and_no_file_is_touched(folder):
    feeds = ["new/%(name)s/out.jsonl", folder / "out.csv", (folder / "a b.xml").as_uri()]
    given = {
        "DOWNLOAD_DELAY": "0.5",
        "DOWNLOAD_TIMEOUT": "2.5",
        "DEPTH_PRIORITY": "-1",
        "FEED_EXPORT_INDENT": None,
        "LOG_LEVEL": 20,
        "LOG_FILE": "file",
        "REFERRER_POLICY": "same-origin",
        "TWISTED_REACTOR": None,
        "HTTPERROR_ALLOWED_CODES": "404,410",
        "ITEM_PIPELINES": {dict: 1.5},
        "FEEDS": {uri: {} for uri in feeds} | {"stdout:": {"format": "jl"}},
        "GITHUB_URL": "a setting of this project's own",
    }
    check(Settings(given))
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("file", "kept")]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("DEPTH_LIMT", "DEPTH_LIMIT"),
        ("depth_limit", "DEPTH_LIMIT"),
        ("DATA_DRI", "DATA_DIR"),
        ("JOB_DIR", "JOBDIR"),
        ("PAGE_PROCESSOR", "PAGE_PROCESSORS"),
        ("CONCURENT_REQUEST_PER_DOMAIN", "CONCURRENT_REQUESTS_PER_DOMAIN"),
    ],
)
def test_a_near_miss_is_one_warning(typed, meant, caplog):
    check_settings(ours(**{typed: "1"}))
    [message] = caplog.messages
    assert message.startswith(typed) and message.endswith(f"Did you mean {meant}?")


def test_the_settings_of_plug_ins_and_users_draw_no_warning():
    names = """
        DELTAFETCH_DIR PLAYWRIGHT_BROWSER_TYPE SCHEDULER_PERSIST SCHEDULER_QUEUE_CLASS REDIS_URL
        SPLASH_URL ZYTE_API_ENABLED SPIDERMON_ENABLED SENTRY_ENABLED IMAGES_EXPIRES FILES_EXPIRES
        MEDIA_ALLOW_REDIRECTS CONCURRENT_REQUESTS_PER_IP EMAIL_HOST SFTP_USER LOG_DIR MONGO_URI
    """
    settings = ours(**dict.fromkeys(names.split(), "1"), USER_AGENTS=["one", "two"])
    assert list(near_misses(settings)) == []


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["crawl", "site", "-L", "loud"], "LOG_LEVEL"),
        (["crawl", "site", "-o", "out.yaml"], "yaml"),
        (["crawl", "site", "-s", 'ITEM_PIPELINES={"absent.Pipeline":1}'], "absent.Pipeline"),
        (["shell", "-s", "ITEM_PIPELINES={oops"], "ITEM_PIPELINES"),
        (["status", "-s", "DATA_DIR="], "DATA_DIR"),
    ],
)
def test_a_command_refuses_in_one_line(project, words, named):
    [line] = project.run(*words, code=2).err.splitlines()
    assert line.startswith("Error: ") and named in line
    assert not project.data.exists()


def test_a_reading_command_warns_of_a_near_miss(project):
    assert project.run("status", DATADIR="other", code=1).err.count("Did you mean DATA_DIR?") == 1


def test_a_component_may_import_the_reactor_and_a_crawl_warns_once(project, server):
    server.pages["/"] = "<title>Home</title>"
    (project.folder / "mine.py").write_text("from twisted.internet import reactor\nclass Noop: ...")
    ended = project.crawl_site(server.url, EXTENSIONS='{"mine.Noop": 1}', DEPTH_LIMT=1)
    assert ended.err.count("Did you mean DEPTH_LIMIT?") == 1
