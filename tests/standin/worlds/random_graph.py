"""A seeded graph of repositories, of any size."""

import random
from collections import defaultdict

ROOT = "awesome/root"
_SPELLINGS = (
    *["https://github.com/{}"] * 6,
    "https://github.com/{}#readme",
    "https://github.com/{}/",
    "https://github.com/{}.git",
    "http://www.github.com/{}",
    "https://github.com/{}/tree/main/docs",
    "https://github.com/{}/issues/1",
    "https://github.com/{}?tab=readme-ov-file",
)


def generated(github, size, seed=0):
    """Add `size` repositories within depth 3 of awesome/root; return each one's least depth.

    They also link to a few that are missing, named `gone/...`, and to former names, `old/...`.
    """
    rng = random.Random(seed)
    levels = _levels(size, rng)
    links = _links(levels, rng)
    names = [name for level in levels for name in level]
    former = {name: f"old/name-{index}" for index, name in enumerate(names) if index % 40 == 7}
    for index, name in enumerate(names):
        targets = [_spell(target, former, rng) for target in links[name]]
        if index % 50 == 0:
            targets.append(f"https://github.com/gone/project-{index}")
            github.remove(f"gone/project-{index}")
        entries = [f"- [Entry {n}]({url}) - Does job {n}.\n" for n, url in enumerate(targets)]
        repo = github.add(
            name,
            f"# {name}\n\n## Projects\n\n{''.join(entries)}",
            description=f"Generated repository {index}",
            stars=int(10 ** rng.uniform(0, 4.5)),
            topics=[f"topic-{rng.randrange(20)}"],
            language=rng.choice(["Python", "Go", "Rust"]),
            license="MIT",
        )
        if index == 1:
            repo.readme = f"# {name}\n\n## Contents\n\n- [One](one.md)\n- [Two](docs/two.md)\n"
            repo.files["one.md"] = f"# One\n\n{''.join(entries[::2])}"
            repo.files["docs/two.md"] = f"# Two\n\n{''.join(entries[1::2])}"
    for name, old in former.items():
        github.rename(old, name)
    return _least_depths(links)


def _levels(size, rng):
    lists = min(size - 1, max(2, round(size**0.5 / 2)))
    owners = [f"Team{number}" for number in range(max(3, size // 5))]
    projects = [f"{rng.choice(owners)}/Project-{number}" for number in range(size - 1 - lists)]
    deepest = len(projects) // 3
    return [
        [ROOT],
        [f"curator{number}/awesome-{number}" for number in range(lists)],
        projects[deepest:],
        projects[:deepest],
    ]


def _links(levels, rng):
    links = defaultdict(list)
    for depth in range(1, len(levels)):
        for name in levels[depth]:
            links[rng.choice(levels[depth - 1])].append(name)
    # Links sideways and back give a repository longer paths; a few from above, shorter ones.
    for depth, level in enumerate(levels):
        nearby = [name for other in levels[: depth + 2] for name in other]
        for name in level:
            links[name] += rng.choices(nearby, k=rng.randrange(10 if depth == 1 else 3))
    deep = levels[2] + levels[3]
    links[ROOT] += rng.sample(deep, min(len(deep), 3))
    return links


def _spell(name, former, rng):
    if name in former and rng.random() < 0.7:
        name = former[name]
    return rng.choice(_SPELLINGS).format(rng.choice([name, name, name.lower(), name.upper()]))


def _least_depths(links):
    depths, queue = {ROOT: 0}, [ROOT]
    for name in queue:
        for target in links[name]:
            if target not in depths:
                depths[target] = depths[name] + 1
                queue.append(target)
    return depths
