"""Serves the real READMEs and pages of the optional `shared` folder beside the checkout."""

import json
import re
from collections import Counter
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"


def add_readmes(github, shared):
    shared = Path(shared)
    root = shared if shared.name == "readmes" else shared / "readmes"
    return [_add_readme(github, root / entry["repo"], entry) for entry in _index(root)]


def add_pages(github, shared):
    """Add the newest saved page of each repository that the stand-in doesn't have yet."""
    root = Path(str(shared).removesuffix("readmes")) / "github-pages"
    entries = [entry for entry in _index(root) if entry["kind"] == "repo"]
    return [
        github.add(
            entry["repo"],
            id=entry["repository_id"],
            description=entry["description"],
            stars=entry["stars"] or 0,
            forks=entry["forks"] or 0,
            topics=entry["topics"] or [],
            saved_page=(root / entry["file"]).read_bytes(),
        )
        for entry in sorted(entries, key=lambda entry: entry["file"], reverse=True)
        if entry["repo"].lower() not in github.repos and not github.find_id(entry["repository_id"])
    ]


def _index(folder):
    return json.loads((folder / "index.json").read_bytes())


def _add_readme(github, folder, entry):
    files = {
        path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    readme = files.pop(entry["file"])
    # A README's links to its own files are the only record of its branch.
    branches = re.findall(rf"{re.escape(entry['repo'])}/blob/(main|master)/", readme, re.I)
    return github.add(
        entry["repo"],
        readme,
        readme_path=entry["path_in_repo"],
        files=files,
        branch=Counter(branches or ["main"]).most_common(1)[0][0],
    )
