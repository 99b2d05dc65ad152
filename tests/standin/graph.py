"""Executes GraphQL queries against the stand-in's repositories."""

import posixpath
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import graphql

from tests.standin.api import IP_ALLOW_LIST
from tests.standin.search import search
from tests.standin.shared import SHARED

REAL_SCHEMA = SHARED / "github-api" / "schema.graphql"
SMALL_SCHEMA = Path(__file__).with_name("schema.graphql")
FILE_MODE, FOLDER_MODE, SYMLINK_MODE = 0o100644, 0o40000, 0o120000


class FieldError(Exception):
    """An error that GitHub reports inside a 200, with a `type`."""

    def __init__(self, kind, message):
        super().__init__(message)
        self.kind = kind


@cache
def schema():
    path = REAL_SCHEMA if REAL_SCHEMA.exists() else SMALL_SCHEMA
    source = path.read_text(encoding="utf-8")
    return graphql.build_schema(source, assume_valid=True, no_location=True)


def execute(api, query, variables):
    """Return the response's JSON, and how many repositories the query asked for."""
    root = Query(api)
    result = graphql.graphql_sync(schema(), query, root, variable_values=variables)
    response = {} if result.data is None else {"data": result.data}
    if result.errors:
        response["errors"] = [_format(error) for error in result.errors]
    return response, root.asked


def _format(error):
    if isinstance(error.original_error, FieldError):
        return {"type": error.original_error.kind, **error.formatted}
    return error.formatted


class Query:
    def __init__(self, api):
        self.api = api
        self.asked = 0

    def repository(self, info, owner, name, followRenames=True):
        self.asked += 1
        full_name = f"{owner}/{name}"
        if self.api.max_answered is not None and self.asked > self.api.max_answered:
            raise FieldError("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        if self.api.is_forbidden(full_name):
            raise FieldError("FORBIDDEN", IP_ALLOW_LIST)
        if self.api.is_blocked(full_name):
            raise FieldError("FORBIDDEN", "Repository access blocked")
        repo = self.api.github.find(full_name)
        if repo is None or not (followRenames or repo.name.lower() == full_name.lower()):
            message = f"Could not resolve to a Repository with the name '{full_name}'."
            raise FieldError("NOT_FOUND", message)
        return _repository(repo, self.api.max_blob_size)

    def search(self, info, query, type, first=None, after=None):
        if type != "REPOSITORY" or first is None or not 1 <= first <= 100:
            raise FieldError("EXCESSIVE_PAGINATION", "`first` must be from 1 to 100.")
        count, repos, cursor = search(self.api, query, first, after)
        return {
            "repositoryCount": count,
            "pageInfo": {"hasNextPage": bool(cursor), "endCursor": cursor},
            "nodes": [_repository(repo, self.api.max_blob_size) for repo in repos],
        }

    def rateLimit(self, info, dryRun=False):
        quota = self.api.quota
        reset = int(quota.headers()["x-ratelimit-reset"])
        return {
            "cost": 1,
            "limit": quota.limit,
            "remaining": quota.remaining,
            "used": quota.limit - quota.remaining,
            "resetAt": datetime.fromtimestamp(reset, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }


def _repository(repo, max_blob_size):
    return {
        "__typename": "Repository",
        "databaseId": repo.id,
        "name": repo.short_name,
        "nameWithOwner": repo.name,
        "url": f"https://github.com/{repo.name}",
        "description": repo.description,
        "homepageUrl": repo.homepage,
        "stargazerCount": repo.stars,
        "forkCount": repo.forks,
        "repositoryTopics": lambda info, first=None, **_: _topics(repo, first),
        "primaryLanguage": repo.language and {"name": repo.language},
        "licenseInfo": repo.license_info,
        "isArchived": repo.archived,
        "isDisabled": False,
        "isEmpty": repo.empty,
        "isFork": bool(repo.fork_of),
        "isPrivate": repo.private,
        "visibility": "PRIVATE" if repo.private else "PUBLIC",
        "parent": repo.fork_of and {"nameWithOwner": repo.fork_of, "isPrivate": False},
        "createdAt": repo.created_at,
        "pushedAt": repo.pushed_at,
        "defaultBranchRef": None if repo.empty else {"name": repo.branch},
        "object": lambda info, expression="", **_: _lookup(repo, expression, max_blob_size),
    }


def _topics(repo, first):
    if first is None or not 1 <= first <= 100:
        raise FieldError("MISSING_PAGINATION_BOUNDARIES", "`first` must be from 1 to 100.")
    nodes = [{"topic": {"name": name}} for name in repo.topics[:first]]
    return {"nodes": nodes, "totalCount": len(repo.topics)}


def _lookup(repo, expression, max_blob_size):
    ref, colon, path = expression.partition(":")
    if repo.empty or ref not in ("HEAD", repo.branch):
        return None
    if not colon:
        return {"__typename": "Commit"}
    return _object(repo, path.rstrip("/"), max_blob_size)


def _object(repo, path, max_blob_size):
    files = repo.tree()
    if path in files:
        return _blob(files[path], max_blob_size)
    prefix = f"{path}/" if path else ""
    names = {name.removeprefix(prefix).split("/")[0] for name in files if name.startswith(prefix)}
    if path and not names:
        return None
    entries = [_entry(repo, prefix + name, files, max_blob_size) for name in sorted(names)]
    return {"__typename": "Tree", "entries": entries}


def _entry(repo, path, files, max_blob_size):
    mode = FILE_MODE if path in files else FOLDER_MODE
    if repo.readme_symlink_to and path == repo.readme_path:
        mode = SYMLINK_MODE
    return {
        "name": posixpath.basename(path),
        "path": path,
        "type": "tree" if mode == FOLDER_MODE else "blob",
        "mode": mode,
        "object": lambda info: _object(repo, path, max_blob_size),
    }


def _blob(content, max_size):
    data = content.encode() if isinstance(content, str) else content
    is_binary = b"\0" in data
    return {
        "__typename": "Blob",
        "text": None if is_binary else data[:max_size].decode(errors="ignore"),
        "isTruncated": not is_binary and len(data) > max_size,
        "isBinary": is_binary,
        "byteSize": len(data),
    }
