"""Loopback servers for tests and demos: any site, and a stand-in for GitHub."""

from tests.standin.github import GitHub
from tests.standin.pages import LIMIT_PAGE
from tests.standin.repo import Repo
from tests.standin.server import Reply, Server, Visit, html
from tests.standin.shared import SHARED

__all__ = ["LIMIT_PAGE", "SHARED", "GitHub", "Reply", "Repo", "Server", "Visit", "html"]
