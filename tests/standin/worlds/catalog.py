"""The demo's world: a list of lists, eight lists and their projects, all invented."""

import random
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

SEED = "sindresorhus/awesome"
BADGE = "[![Awesome](https://awesome.re/badge.svg)](https://awesome.re)"
TODAY = datetime(2026, 11, 1, tzinfo=UTC)
# Projects that other lists carry too, by the name of the list.
ALSO_LISTED = {
    "crawling": "paddle stagehand needle jsonlens mockingbird wordmill",
    "databases": "csvknife stash jsonlens embedder",
    "terminal": "sqlpeek linkrot envelope leakcheck stampede molehill needle",
    "machine-learning": "nearby granite mainbody termplot csvknife orbweaver",
    "self-hosting": "keepsake needle nightcopy flotilla certclock linkrot",
    "web-development": "orbweaver rowmap pocketindex gatehouse needle linkrot",
    "security": "keyring-server gatehouse hexwalk sift",
    "gamedev": "hexwalk pebblekv",
}
# Young and well liked, so that `top --novel` has something to find.
NEWCOMERS = {"linkrot": 340, "csvknife": 610, "pocketlm": 1850, "flotilla": 420}
GIANTS = {"needle": 41_300, "ember": 68_900, "orbweaver": 23_800, "spiderkit": 35_200}


@dataclass
class AwesomeList:
    name: str
    title: str
    blurb: str
    sections: dict = field(default_factory=dict)  # title -> [(name, description)]

    @property
    def subject(self):
        return self.name.partition("/awesome-")[2]


def demo(github):
    """Fill the stand-in with the demo's world, and return its seed."""
    lists, projects = _add_projects(github)
    for awesome in lists:
        guests = [projects[name] for name in ALSO_LISTED[awesome.subject].split()]
        awesome.sections["Also Useful"] = [(repo.name, repo.description) for repo in guests]

    # What a list's maintainer would want an audit to find.
    crawling = lists[0].sections
    crawling["Frameworks"].append(("vanished-labs/webgrab", "Site downloader"))
    github.remove("vanished-labs/webgrab")
    crawling["Also Useful"].append(crawling["HTML Parsing"][2])
    github.rename("silkworks/tagsoup-ng", "silkworks/tagbroth")
    for name in ("spiderkit", "neurite"):
        projects[name].archived, projects[name].pushed_at = True, "2021-03-04T05:06:07Z"
        projects[name].created_at = "2012-08-09T10:11:12Z"

    layouts = [_bullets, _table, _bullets, _split, _site_first, _labels, _headings, _bullets]
    for awesome, layout in zip(lists, layouts, strict=True):
        body, files = layout(awesome.sections)
        readme = f"# Awesome {awesome.title} {BADGE}\n\n> {awesome.blurb}.\n\n{body}"
        _add_list(github, awesome.name, readme, awesome.blurb, files=files)
    entries = "".join(
        f"- [{each.title}]({_url(each.name)}#readme) - {each.blurb}.\n" for each in lists
    )
    readme = f"# Awesome {BADGE}\n\nA made-up list of made-up lists.\n\n## Topics\n\n{entries}"
    _add_list(github, SEED, readme, "A made-up stand-in for the list of awesome lists")
    github.add_topic("awesome", [awesome.name for awesome in lists])
    return SEED


def _add_projects(github):
    lists, projects = [], {}
    for line in Path(__file__).with_name("projects.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            lists.append(AwesomeList(*line[2:].split(" | ")))
        elif line.startswith("- "):
            section = line[2:]
        elif not line.startswith("#"):
            name, language, description = line.split(" | ")
            topics = [lists[-1].subject, _slug(section)]
            repo = _add_project(github, name, language, description, topics)
            projects[repo.short_name] = repo
            lists[-1].sections.setdefault(section, []).append((name, description))
    return lists, projects


def _add_project(github, name, language, description, topics):
    rng = random.Random(name)
    short_name = name.partition("/")[2]
    stars = (NEWCOMERS | GIANTS).get(short_name) or int(10 ** rng.uniform(1.8, 4.2))
    age = rng.randint(90, 300) if short_name in NEWCOMERS else rng.randint(700, 4000)
    return github.add(
        name,
        f"# {short_name}\n\n{description}.\n\n## Install\n\n```sh\ngit clone {_url(name)}\n```\n",
        description=description,
        language=language,
        topics=topics,
        stars=stars,
        forks=stars // rng.randint(8, 30),
        license=rng.choice(["MIT", "MIT", "Apache-2.0", "BSD-3-Clause", "GPL-3.0"]),
        created_at=_days_ago(age),
        pushed_at=_days_ago(age * rng.random() ** 4 / 4),
        # The one layout that names the language, so that a crawl of pages has it to show.
        layout="2022" if rng.random() < 0.6 and short_name not in NEWCOMERS else "2026-11",
    )


def _add_list(github, name, readme, description, **facts):
    rng = random.Random(name)
    stars = 90_000 if name == SEED else rng.randint(2_000, 30_000)
    facts |= {"stars": stars, "forks": stars // 12, "topics": ["awesome", "awesome-list"]}
    github.add(name, readme, description=description, license="CC0-1.0", **facts)


def _days_ago(days):
    return f"{TODAY - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"


def _slug(title):
    return re.sub(r"\W+", "-", title.lower())


def _url(name):
    return f"https://github.com/{name}"


def _format(sections, heading, entry):
    parts = []
    for title, entries in sections.items():
        parts.append(heading.format(title))
        for name, text in entries:
            parts.append(entry.format(name=name.partition("/")[2], url=_url(name), text=text))
    return "".join(parts)


def _bullets(sections):
    article = "\n## Reading\n\n- [A field guide](https://guide.example/) - Where to begin.\n"
    return _format(sections, "\n## {}\n\n", "- [{name}]({url}) - {text}.\n") + article, {}


def _table(sections):
    heading = "\n## {}\n\n| Name | Description |\n|---|---|\n"
    return _format(sections, heading, "| [{name}]({url}) | {text} |\n"), {}


def _site_first(sections):
    entry = "- [{name}](https://{name}.example) - {text}. ([Source Code]({url}))\n"
    return _format(sections, "\n## {}\n\n", entry), {}


def _labels(sections):
    return "## Projects\n\n" + _format(sections, "- {}\n", "  - [{name}]({url}) - {text}.\n"), {}


def _headings(sections):
    return _format(sections, "## {}\n\n", "### [{name}]({url})\n\n{text}.\n\n"), {}


def _split(sections):
    files = {
        f"{_slug(title)}.md": _format({title: entries}, "# {}\n\n", "- [{name}]({url}) - {text}.\n")
        for title, entries in sections.items()
    }
    contents = "".join(f"- [{title}]({_slug(title)}.md)\n" for title in sections)
    return f"## Contents\n\n{contents}", files
