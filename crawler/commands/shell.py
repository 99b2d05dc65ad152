"""Scrapy's `shell`, with our extractors at hand and no job or catalog touched."""

import argparse
import sys
from pathlib import Path
from typing import Any

from scrapy.commands import shell
from scrapy.http import HtmlResponse, Response

from crawler.cli.command import Jobless
from crawler.cli.options import plain_errors
from crawler.errors import BadUsage, BrokenBody
from crawler.text.bodies import inflate, is_gzip
from crawler.urls import host_of

HELP = """\
[s] awesome-crawler's extractors, which read the current response:
[s]   repository()   a GitHub repository's facts
[s]   links()        its README's links, with title, description and section
[s]   page()         any page's title, text and links
[s]   repo_name(url) the repository that a URL names"""


class Command(Jobless, shell.Command):
    """Also opens a stored raw page, gzipped or not."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        self.settings.set("FEEDS", {}, priority="cmdline")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with plain_errors():
            # Scrapy would take `page.html.gz` for a host name.
            if args and "://" not in args[0]:
                if Path(args[0]).is_file():
                    args = [Path(args[0]).resolve().as_uri()]
                elif args[0].endswith((".html", ".gz")):
                    raise BadUsage(f"There is no file {args[0]}. A URL starts with https://")
            if not opts.code:
                print(HELP, file=sys.stderr)
            super().run(args, opts)

    def update_vars(self, vars: dict[str, Any]) -> None:
        from crawler.extract.web import read_web_page
        from crawler.github import read_repository
        from crawler.urls.github import repo_name

        hosts = {host_of(self.settings["GITHUB_URL"])}
        response = vars["response"] = _inflated(vars.get("response"))
        body = response.body if response else b""
        url = response.url if response else ""
        content_type = (response and response.headers.get("Content-Type")) or b""
        vars["repository"] = lambda: read_repository(body, hosts)
        vars["links"] = lambda: read_repository(body, hosts).readme.links
        vars["page"] = lambda: read_web_page(body, url, content_type.decode("latin-1"), None)
        vars["repo_name"] = lambda url: repo_name(url, hosts)


def _inflated(response: Response | None) -> Response | None:
    if not response or not response.url.startswith("file:") or not is_gzip(response.body):
        return response
    try:
        body, _ = inflate(response.body, 0)
    except BrokenBody as error:
        raise BadUsage(f"{response.url} is damaged: {error}") from error
    return HtmlResponse(response.url, body=body, request=response.request)
