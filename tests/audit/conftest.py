import time
from pathlib import Path

import pytest

from crawler.audit.accepted import Accepted
from crawler.audit.checks import CheckResults, UrlCheck
from crawler.audit.run import Auditor, Options
from crawler.storage import Storage


class GivenChecks:
    """Stands in for the link checker. Every URL works, but for those of `checks`."""

    def __init__(self, checks):
        self._checks = {check.url: check for check in checks}

    def check_urls(self, urls, site):
        checks = {url: self._checks.get(url) or UrlCheck(url, "ok") for url in urls}
        return CheckResults(time.time(), checks)


@pytest.fixture
def readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_REPOSITORY", "GITHUB_BASE_REF", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    return Path("README.md")


@pytest.fixture
def audit(readme, tmp_path):
    """Audit README.md, having written `text` to it unless that is None."""

    def audit(text, *checks, **options):
        if text is not None:
            readme.write_bytes(text.encode())
        storage = Storage(tmp_path / "data")
        auditor = Auditor(GivenChecks(checks), storage, (), Accepted(tmp_path), Options(**options))
        return auditor.files([readme])

    return audit
