"""Fails when Scrapy or Twisted change a private part that `crawler.engine.internals` uses."""

import inspect
import re
import subprocess
import sys

from scrapy.core import engine
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.handlers import http11
from twisted.web.client import Agent, HTTPConnectionPool

from crawler.engine.downloader import UnpacedDownloader
from tests.harness import ROOT


def test_the_engines_slot(monkeypatch):
    monkeypatch.setattr(engine, "create_looping_call", lambda call: None)
    slot = engine._Slot(True, nextcall := engine.CallLaterOnce(print), None)
    assert (slot.inprogress, slot.closing, slot.nextcall) == (set(), None, nextcall)
    assert "self._slot = _Slot(" in inspect.getsource(engine.ExecutionEngine)
    # A request must stay in progress until the scraper is done with it.
    source = inspect.getsource(engine.ExecutionEngine._start_scheduled_request)
    assert source.index("_handle_downloader_output") < source.index("_remove_request")


def test_the_connection_pool():
    assert "self._pool: HTTPConnectionPool" in inspect.getsource(http11.HTTP11DownloadHandler)
    parameters = inspect.signature(HTTPConnectionPool._newConnection).parameters
    assert list(parameters) == ["self", "key", "endpoint"]
    assert "(parsedURI.scheme, parsedURI.host, parsedURI.port)" in inspect.getsource(Agent.request)
    assert "key += (self._endpointFactory._bindAddress,)" in inspect.getsource(http11)
    assert 'key=(b"http-proxy"' in inspect.getsource(http11)


def test_the_downloader_sends_the_signals_that_scrapys_does():
    def sent_by(kind):
        return set(re.findall(r"signals\.(re\w+)", inspect.getsource(kind)))

    assert sent_by(UnpacedDownloader) == sent_by(Downloader) != set()


def test_no_other_module_reaches_into_them():
    private = re.compile(r"\b(?:engine|crawler|handler|downloader|scraper|process)\._[a-z]")
    users = [
        path.name for path in (ROOT / "crawler").rglob("*.py") if private.search(path.read_text())
    ]
    assert users == ["internals.py"]


def test_workers_and_the_catalog_import_no_scrapy():
    modules = "crawler.parsing.parse, crawler.github.api_pages, crawler.search.derived"
    check = f"import sys, {modules}; sys.exit('scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode == 0
