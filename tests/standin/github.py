"""A stand-in for github.com."""

import re
import secrets
import zlib
from urllib.parse import parse_qs, unquote, urlsplit

from tests.standin import pages, shared
from tests.standin.api import Api
from tests.standin.repo import Repo
from tests.standin.server import Reply, Server

TOPIC_PAGE_SIZE = 20
_REPO_PATH = re.compile(r"/([\w.-]+/[\w.-]+)(/.*)?", re.A)
_NOT_OWNERS = {"features", "orgs", "site", "sponsors", "topics"}


class GitHub(Server):
    """With `made_up`, every unknown repository exists, with a small README and no links.

    The API is a second server, `api`, that starts and stops with this one.
    """

    def __init__(self, host="127.0.0.1", port=0, ssl_context=None, *, made_up=False):
        super().__init__(host, port, ssl_context)
        self.made_up = made_up
        self.token = "stand-in-token"
        self.repos = {}  # by lower-case current name
        self.removed = {}  # status by lower-case name
        self.api = Api(self)
        self.pages["/robots.txt"] = Reply(pages.ROBOTS, content_type="text/plain")
        self._by_id = {}
        self._former_names = {}
        self._topics = {}

    @property
    def api_url(self):
        return self.api.url

    def start(self):
        self.api.start()
        return super().start()

    def stop(self):
        self.api.stop()
        super().stop()

    def __exit__(self, *error):
        try:
            super().__exit__(*error)
        finally:
            self.api.__exit__(*error)

    def add(self, name, readme=None, **facts):
        """Add a repository, or replace one and keep its id. See `Repo` for the facts."""
        key = name.lower()
        if "id" not in facts:
            facts["id"] = self.repos[key].id if key in self.repos else self._new_id(key)
        repo = self.repos[key] = self._by_id[facts["id"]] = Repo(name, readme=readme, **facts)
        self.removed.pop(key, None)
        return repo

    def rename(self, old, new):
        """Move `old` to `new`. If only `new` was added, `old` becomes its former name."""
        repo = self.repos.pop(old.lower(), None) or self.repos.get(new.lower()) or self.add(new)
        repo.name = new
        self.repos[new.lower()] = repo
        self._former_names[old.lower()] = repo.id
        return repo

    def remove(self, name, status=404):
        self.repos.pop(name.lower(), None)
        self.removed[name.lower()] = status

    def add_topic(self, name, repos):
        """Serve /topics/NAME. `repos` are `Repo`s or names; unknown names are added."""
        self._topics[name.lower()] = [
            repo if isinstance(repo, Repo) else self.find(repo) or self.add(repo) for repo in repos
        ]

    def add_shared(self, path=shared.SHARED, pages=False):
        """Serve the real READMEs under `path`, and with `pages` the saved home pages too."""
        return shared.add_readmes(self, path) + (shared.add_pages(self, path) if pages else [])

    def find(self, name):
        """Return the repository that has or once had this name, private or not."""
        key = name.lower()
        if key in self.removed:
            return None
        if key in self.repos:
            return self.repos[key]
        if key in self._former_names:
            return self.find_id(self._former_names[key])
        return self._make_up(key) if self.made_up else None

    def find_id(self, repo_id):
        repo = self._by_id.get(repo_id)
        return repo if repo and self.repos.get(repo.name.lower()) is repo else None

    def answer(self, visit):
        url = urlsplit(visit.path)
        match = _REPO_PATH.fullmatch(url.path)
        if not match:
            return _error(404)
        name, rest = match[1], match[2] or ""
        owner, _, short_name = name.lower().partition("/")
        if owner == "topics" and short_name in self._topics:
            return self._topic(short_name, int(parse_qs(url.query).get("page", [1])[0]))
        repo = None if owner in _NOT_OWNERS else self.find(name)
        if repo is None or repo.private:
            return _error(self.removed.get(name.lower(), 404))
        if repo.name.lower() != name.lower():
            return Reply.redirect(f"{self.url}/{repo.name}{rest}")
        if rest in ("", "/"):
            return _page(repo.saved_page or pages.home_page(repo))
        return _blob(repo, unquote(rest))

    def _topic(self, topic, page):
        repos, end = self._topics[topic], page * TOPIC_PAGE_SIZE
        next_page = page + 1 if end < len(repos) else None
        return _page(pages.topic_page(topic, repos[end - TOPIC_PAGE_SIZE : end], next_page))

    def _new_id(self, key):
        # From the name, so the order of requests doesn't matter, and within GraphQL's Int.
        repo_id = zlib.crc32(key.encode()) % 2_000_000_000 + 1
        while repo_id in self._by_id:
            repo_id += 1
        return repo_id

    def _make_up(self, name):
        number = zlib.crc32(name.encode())
        return self.add(
            name,
            f"# {name}\n\nA made-up page that stands in for this repository.\n",
            stars=int(10 ** (number % 400 / 100)),
            forks=number % 50,
            license="MIT",
        )


def _blob(repo, rest):
    for ref in (repo.branch, "HEAD"):
        path = rest.removeprefix(f"/blob/{ref}/")
        if isinstance(source := repo.tree().get(path), str):
            return _page(pages.blob_page(repo, ref, path, source))
    return _error(404)


def _page(body):
    return Reply(body, headers={"ETag": f'W/"{secrets.token_hex(16)}"'}, gzip=True)


def _error(status):
    return Reply(pages.error_page(status), status=status, gzip=True)
