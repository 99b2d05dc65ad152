"""Repositories a request by the API, on a real mix of README names."""

import random
import tempfile
from importlib.metadata import distributions
from pathlib import Path

from tests.harness import Project, listing
from tests.standin import GitHub

# Of 5,102 Sublime Text packages, as counted in github.com/packagecontrol/thecrawl/pull/414.
NAMES = {
    "README.md": 4585,
    "readme.md": 255,
    "Readme.md": 90,
    "README.markdown": 56,
    "README.rst": 48,
    "README": 20,
    "README.mdown": 10,
    "readme.creole": 6,
    "ReadMe.md": 6,
    "README.MD": 4,
    "README.creole": 3,
    **dict.fromkeys(("README.mkd", "README.adoc", "readme.txt", "README.txt", "readme.rst"), 2),
    **dict.fromkeys(("ReadMe.txt", "Readme.markdown", "readme", "package_readme.md"), 1),
    **dict.fromkeys(("Readme.mdown", "readme.markdown", "README.textile"), 1),
    **dict.fromkeys(("Readme.creole", "README.org"), 1),
}
OTHER_FORMATS = (".rst", ".creole", ".adoc", ".textile", ".org")


def real_texts():
    """Whether a README may be a list depends on its words, so these are real projects'."""
    described = (each.metadata for each in distributions())
    texts = {
        text
        for each in described
        if "x-rst" in each.get("Description-Content-Type", "") and (text := each.get_payload())
    }
    return sorted(texts)


def main():
    rng, texts = random.Random(0), real_texts()
    paths = [name for name, count in NAMES.items() for _ in range(count)]
    rng.shuffle(paths)
    with GitHub() as github, tempfile.TemporaryDirectory() as folder:
        names = [f"mix/project-{number}" for number in range(len(paths))]
        for name, path in zip(names, paths, strict=True):
            text = rng.choice(texts) if path.endswith(OTHER_FORMATS) else "Words."
            github.add(name, text, readme_path=path)
        github.add("mix/awesome", listing(*names))
        project = Project(Path(folder)).use(github)
        running = project.start(
            "crawl", "awesome_lists", seeds="mix/awesome", source="api", DEPTH_LIMIT=1
        )
        running.wait(0, timeout=1800)
        fetched, requests = len(project.export("repos")), len(github.api.log)
        by_rest = requests - len(github.api.batches)
    others = sum(path.endswith(OTHER_FORMATS) for path in paths)
    print(f"{fetched:,} repositories in {requests} requests: {fetched / requests:.1f} a request")
    print(f"{by_rest} by REST, of {others} READMEs in other formats, from {len(texts)} real texts")


if __name__ == "__main__":
    main()
