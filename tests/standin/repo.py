"""A repository of the stand-in GitHub."""

from dataclasses import dataclass, field

LICENSE_NAMES = {
    "MIT": "MIT License",
    "Apache-2.0": "Apache License 2.0",
    "BSD-3-Clause": 'BSD 3-Clause "New" or "Revised" License',
    "CC0-1.0": "Creative Commons Zero v1.0 Universal",
    "GPL-3.0": "GNU General Public License v3.0",
    "MPL-2.0": "Mozilla Public License 2.0",
    "NOASSERTION": "Other",
}


@dataclass(eq=False, slots=True)
class Repo:
    """Change any field but `name` and `id`, and the next request shows it."""

    name: str  # OWNER/NAME
    id: int
    readme: str | None = None
    stars: int = 0
    forks: int = 0
    description: str | None = None
    homepage: str | None = None
    topics: list[str] = field(default_factory=list)
    archived: bool = False
    fork_of: str | None = None
    language: str | None = None
    license: str | None = None  # an SPDX id
    created_at: str = "2020-01-02T03:04:05Z"
    pushed_at: str | None = "2026-06-07T08:09:10Z"
    private: bool = False
    empty: bool = False  # has no commits
    branch: str = "main"
    files: dict[str, str | bytes] = field(default_factory=dict)
    readme_path: str = "README.md"
    readme_symlink_to: str | None = None  # where the text really is, from the root
    layout: str = "2026-11"  # or "2026-08", which still has the counters, or "2022"
    saved_page: bytes | None = None  # served as the home page, in place of a made-up one

    @property
    def owner(self):
        return self.name.partition("/")[0]

    @property
    def short_name(self):
        return self.name.partition("/")[2]

    @property
    def license_info(self):
        name = LICENSE_NAMES.get(self.license, self.license)
        return {"spdxId": self.license, "name": name} if self.license else None

    def tree(self):
        """Return every file's content by its path."""
        if self.readme is None:
            return dict(self.files)
        if target := self.readme_symlink_to:
            return {**self.files, target: self.readme, self.readme_path: target}
        return {**self.files, self.readme_path: self.readme}
