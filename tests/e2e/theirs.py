"""Someone else's Scrapy project, which has only the add-on's line of ours."""

import json

SETTINGS = """
SPIDER_MODULES = ["spider"]
ADDONS = {"crawler.addon.Addon": 100}
LOG_LEVEL = "WARNING"
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
"""
FOLLOWER = """
    def parse(self, response):
        yield {"path": response.url.rpartition("/")[2], "note": 'two\\n"lines"'}
        yield from response.follow_all(css="a")
"""


def write(project, server, body, settings=""):
    """Give a project the spider `mine`, whose class ends with `body`."""
    (project.folder / "theirs.py").write_text(SETTINGS + settings)
    (project.folder / "spider.py").write_text(
        f"import datetime, scrapy\nURL = {server.url!r}\n"
        f"class Mine(scrapy.Spider):\n    name, start_urls = 'mine', [URL + '/']\n{body}"
    )
    project.env["SCRAPY_SETTINGS_MODULE"] = "theirs"
    project.env["PYTHONPATH"] += f":{project.folder}"
    return project


def lines(project, name="items.jl"):
    return [json.loads(line) for line in (project.folder / name).read_text().splitlines()]


def stat(log, name):
    """Read a stat off the end of a log at INFO."""
    return int(log.rpartition(f"'{name}': ")[2].partition(",")[0])
