"""What to ask the API, and what its answers mean. No Scrapy and no network."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from crawler.extract.model import Repository

MARKDOWN = (".md", ".markdown", ".mdown", ".mkd", ".mkdn", ".mdwn")
PLAIN = ("", ".txt")
README = re.compile(r"readme(\.[a-z0-9]+)?", re.I)
SYMLINK = 0o120000
# By their aliases below: where GitHub looks for a README, in its order, and the files that we
# ask for on the off chance, which spares most repositories a second look.
FOLDERS = {"dotGithub": ".github/", "root": "", "docs": "docs/"}
GUESSES = {
    name: f"guess{number}"
    for number, name in enumerate(
        ("README.md", "readme.md", "Readme.md", "README.markdown", "README.rst")
    )
}

TEXT = "fragment text on Blob { text isTruncated }"
GUESSED = "\n  ".join(
    f'{alias}: object(expression: "HEAD:{name}") {{ ...text }}' for name, alias in GUESSES.items()
)
FACTS = """
fragment listing on Tree { entries { name type mode } }
fragment facts on Repository {
  nameWithOwner databaseId isPrivate isArchived description homepageUrl stargazerCount forkCount
  createdAt pushedAt primaryLanguage { name } licenseInfo { spdxId }
  parent { nameWithOwner isPrivate } defaultBranchRef { name }
  repositoryTopics(first: 20) { nodes { topic { name } } }
  dotGithub: object(expression: "HEAD:.github") { ...listing }
  root: object(expression: "HEAD:") { ...listing }
  docs: object(expression: "HEAD:docs") { ...listing }
  GUESSED
}""".replace("GUESSED", GUESSED)


@dataclass(slots=True)
class Lookup:
    """A repository or a sub-page, as far as it has been found out."""

    repo: str
    facts: Repository | None = None
    # The file to read, as "REF/PATH". None at first, and for a repository with no README.
    file: str | None = None
    # The file's source, or where `is_rendered`, its HTML from the REST API.
    text: str | None = None
    is_rendered: bool = False
    needs_rest: bool = False
    # How often a query's answer has broken off just here.
    breaks: int = 0

    @property
    def path(self) -> str:
        return (self.file or "").partition("/")[2]

    @property
    def is_plain(self) -> bool:
        return PurePosixPath(self.path).suffix.lower() in PLAIN

    @property
    def is_markdown(self) -> bool:
        return self.path.lower().endswith(MARKDOWN)

    @property
    def is_complete(self) -> bool:
        return self.text is not None or (self.facts is not None and self.file is None)

    def leave_rendering_to_github(self) -> None:
        self.text, self.needs_rest, self.is_rendered = None, True, True

    def learn(self, node: dict[str, Any]) -> None:
        """Take in this lookup's part of an answer."""
        blob = node.get("file")
        if "databaseId" in node:
            self.facts = _facts(node)
            self.repo = self.facts.repo
            path, is_link = _preferred_readme(node)
            if not path:
                return
            self.file = f"{(node['defaultBranchRef'] or {}).get('name', 'HEAD')}/{path}"
            # A branch name can hold a slash, which "REF/PATH" could not be split at.
            if self.path != path:
                self.file = f"HEAD/{path}"
            self.facts.readme_file = self.file
            if is_link:
                self.leave_rendering_to_github()
                return
            if path not in GUESSES:
                return
            blob = node[GUESSES[path]]
        if blob and blob.get("text") is not None and not blob["isTruncated"]:
            self.text = blob["text"]
        elif self.facts and not (self.is_plain or self.is_markdown):
            self.leave_rendering_to_github()
        else:
            self.needs_rest = True


def query_for(lookups: Sequence[Lookup]) -> str:
    parts = []
    for index, lookup in enumerate(lookups):
        owner, name = map(json.dumps, lookup.repo.split("/"))
        wanted = "...facts"
        if lookup.file:
            expression = json.dumps(lookup.file.replace("/", ":", 1), ensure_ascii=False)
            ref = json.dumps(lookup.file.partition("/")[0], ensure_ascii=False)
            wanted = (
                f"isPrivate ref: object(expression: {ref}) {{ __typename }}"
                f" file: object(expression: {expression}) {{ ...text }}"
            )
        parts.append(f"r{index}: repository(owner: {owner}, name: {name}) {{ {wanted} }}")
    # GraphQL refuses a fragment that is not used.
    facts = FACTS if any(not lookup.file for lookup in lookups) else ""
    return "query {\n" + "\n".join(parts) + f"\n}}\n{TEXT}{facts}"


def _facts(node: dict[str, Any]) -> Repository:
    parent, licence = node["parent"], node["licenseInfo"]
    spdx_id = licence and licence["spdxId"]
    return Repository(
        repo=node["nameWithOwner"],
        id=node["databaseId"],
        description=node["description"] or None,
        homepage=node["homepageUrl"] or None,
        stars=node["stargazerCount"],
        forks=node["forkCount"],
        topics=[each["topic"]["name"] for each in node["repositoryTopics"]["nodes"] or () if each],
        language=(node["primaryLanguage"] or {}).get("name"),
        license="Other" if licence and spdx_id in (None, "NOASSERTION") else spdx_id,
        archived=node["isArchived"],
        fork_of=parent["nameWithOwner"] if parent and not parent["isPrivate"] else None,
        created_at=node["createdAt"],
        pushed_at=node["pushedAt"],
    )


def _preferred_readme(node: dict[str, Any]) -> tuple[str | None, bool]:
    """Its path, and whether it is a symbolic link, whose text would be only its target's name."""
    for alias, folder in FOLDERS.items():
        entries = (node[alias] or {}).get("entries") or ()
        if found := [e for e in entries if e["type"] == "blob" and README.fullmatch(e["name"])]:
            best = min(found, key=lambda entry: _rank(entry["name"]))
            return folder + best["name"], best["mode"] == SYMLINK
    return None, False


def _rank(name: str) -> tuple[bool, bool, str]:
    suffix = PurePosixPath(name).suffix.lower()
    return suffix not in MARKDOWN, suffix in PLAIN, name
