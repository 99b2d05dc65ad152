"""A stand-in for api.github.com: tokens, quotas and the REST endpoints for files."""

import base64
import json
import math
import posixpath
import re
import time
from dataclasses import dataclass, field
from html import escape
from urllib.parse import unquote, urlsplit

from tests.standin.markup import render
from tests.standin.search import matching
from tests.standin.server import Reply, Server

HOUR = 3600
IP_ALLOW_LIST = "The organization has an IP allow list enabled, and your IP address is not on it."
_FILE_PATH = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(/readme|/contents/(.+))")


@dataclass
class Quota:
    """A rate limit. Once `reset` (epoch seconds) has passed, it is full again for `window`."""

    resource: str
    limit: int = 5000
    remaining: int = 5000
    window: float = HOUR
    reset: float = field(default_factory=lambda: time.time() + HOUR)

    def set(self, remaining, reset_in=HOUR):
        self.remaining, self.reset = remaining, time.time() + reset_in

    def spend(self):
        if time.time() >= self.reset:
            self.set(self.limit, self.window)
        if self.remaining <= 0:
            return False
        self.remaining -= 1
        return True

    def headers(self):
        values = {
            "limit": self.limit,
            "remaining": self.remaining,
            "used": self.limit - self.remaining,
            "reset": math.ceil(self.reset),
            "resource": self.resource,
        }
        return {f"x-ratelimit-{name}": str(value) for name, value in values.items()}


class Api(Server):
    """The token can see private repositories. A removal with 403 or 451 is a block."""

    def __init__(self, github):
        super().__init__(github.host, ssl_context=github.ssl_context)
        self.github = github
        self.quota = Quota("graphql")
        self.rest_quota = Quota("core")
        self.max_batch = None  # more repositories than this in a query draw a 502
        self.max_blob_size = 512_000  # bytes; a longer blob's text is truncated
        self.max_answered = None  # repositories past this many in a query exceed its resources
        self.seconds_a_repo = 0.0  # how long a query takes
        self.forbidden_owners = set()  # lower-case; their IP allow lists leave us out
        self.graphql_path, self.rest_prefix = "/graphql", ""
        self.unsearchable = set()  # names that a search counts and never gives
        self.batches = []  # how many repositories each valid query asked for

    def answer(self, visit):
        scheme, _, token = visit.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token") or token != self.github.token:
            reply = _error(401, "Bad credentials" if token else "Requires authentication")
            reply.headers = Quota("graphql", limit=0, remaining=0).headers()
            return reply
        path = urlsplit(visit.path).path
        if (visit.method, path) == ("POST", self.graphql_path):
            reply, quota = self._graphql(visit), self.quota
        elif path.startswith(f"{self.rest_prefix}/"):
            reply, quota = self._rest(visit, path.removeprefix(self.rest_prefix)), self.rest_quota
        else:
            return Reply("<h1>Page not found</h1>", status=404)
        if reply.status < 500:
            reply.headers = {**quota.headers(), **(reply.headers or {})}
        return reply

    def be_enterprise_server(self):
        self.graphql_path, self.rest_prefix = "/api/graphql", "/api/v3"

    def search_results(self, query):
        return matching(self.github.repos.values(), query)

    def is_forbidden(self, name):
        return name.lower().partition("/")[0] in self.forbidden_owners

    def is_blocked(self, name):
        return self.github.removed.get(name.lower()) in (403, 451)

    def _graphql(self, visit):
        from tests.standin import graph  # graphql-core is slow to import

        if not self.quota.spend():
            error = {"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}
            return _json({"errors": [error]})
        try:
            request = json.loads(visit.body)
            query = request["query"]
        except (ValueError, KeyError, TypeError):
            return _error(400, "Problems parsing JSON")
        result, batch = graph.execute(self, query, request.get("variables"))
        if "data" in result and batch:
            self.batches.append(batch)
        if self.max_batch is not None and batch > self.max_batch:
            error = {"message": "Something went wrong while executing your query: a timeout?"}
            return _json({"data": None, "errors": [error]}, status=502)
        reply = _json(result)
        reply.delay = batch * self.seconds_a_repo
        return reply

    def _rest(self, visit, path):
        if not self.rest_quota.spend():
            return _error(403, "API rate limit exceeded for user ID 1.")
        if visit.method != "GET" or not (match := _FILE_PATH.fullmatch(path)):
            return _error(404, "Not Found")
        name, repo_id, endpoint, file_path = match.groups()
        if name and self.is_blocked(name):
            return _error(self.github.removed[name.lower()], "Repository access blocked")
        if name and self.is_forbidden(name):
            return _error(403, IP_ALLOW_LIST)
        repo = self.github.find(name) if name else self.github.find_id(int(repo_id))
        if repo is None:
            return _error(404, "Not Found")
        if name and repo.name.lower() != name.lower():
            return Reply.redirect(f"{self.url}/repositories/{repo.id}{endpoint}")
        return _file(repo, file_path and unquote(file_path), visit.headers.get("Accept", ""))


def _file(repo, path, accept):
    """Answer with the file at `path`, or with the README if there is no path."""
    element_id = "file" if path else "readme"
    source = repo.tree().get(path) if path else repo.readme
    path = path or repo.readme_path
    if source is None:
        return _error(404, "Not Found")
    data = source.encode() if isinstance(source, str) else source
    if "html" in accept:
        kind = posixpath.splitext(path)[1].lstrip(".")
        rendered = render(data.decode(errors="replace"), path)
        body = f'<div id="{element_id}" class="{kind}" data-path="{escape(path)}">{rendered}</div>'
        return Reply(body, content_type="application/vnd.github.html; charset=utf-8", gzip=True)
    if "raw" in accept:
        return Reply(data, content_type="application/vnd.github.raw; charset=utf-8", gzip=True)
    content = base64.encodebytes(data).decode()
    return _json({"type": "file", "path": path, "encoding": "base64", "content": content})


def _json(value, status=200):
    return Reply(
        json.dumps(value), status, content_type="application/json; charset=utf-8", gzip=True
    )


def _error(status, message):
    return _json({"message": message, "status": str(status)}, status)
