"""Mixes bad answers into refreshes, and checks that one clean pass gives a clean run's catalog."""

import argparse
import random
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tests.harness import Project
from tests.standin import GitHub, Reply, Server, html, pages, worlds

ROOT = "awesome/root"
WAIT = "We are checking that your browser is what it claims to be. This takes a few seconds. " * 4


def cut(body, rng):
    return Reply(body[: int(len(body) * rng.uniform(0.3, 0.95))])


# Each takes the good page, and gives what is sent in its place.
ANYWHERE = {
    "302": lambda body, rng: Reply.redirect(f"/login?attempt={rng.randrange(10**6)}", 302),
    "back soon": lambda body, rng: html(title="Back soon", text="We are making things better."),
    "challenge": lambda body, rng: html(title="Just a moment", text=f"{WAIT}{rng.random()}"),
    "empty": lambda body, rng: Reply(""),
    "not HTML": lambda body, rng: Reply("upstream error", content_type="text/plain"),
    "cut": cut,
    "404": lambda body, rng: Reply(html(title="Not found"), status=404),
}
ON_GITHUB = {
    "empty README": lambda repo: pages.home_page(replace(repo, readme="")),
    "no README": lambda repo: pages.home_page(replace(repo, readme=None)),
    "short README": lambda repo: pages.home_page(
        replace(repo, readme="\n".join(repo.readme.splitlines()[:5]))
    ),
}


class Blog:
    kinds, exports = tuple(ANYWHERE), ("pages", "outcomes")

    def __init__(self, server, size, seed):
        self.server, self.posts = server, worlds.blog(server, size)
        server.pages["/login"] = html("/", title="Log in")

    def crawl(self, project, **options):
        return project.crawl_site(self.server.url, exclude="calendar", **options)

    def edit(self, rng):
        for path in rng.sample(self.posts, 2):
            body = self.server.pages[path].body.replace("</main>", "<p>A new tip.</p></main>")
            self.server.pages[path] = Reply(body.replace("</title>", ", revised</title>"))

    def spoil(self, visit, kind, rng):
        good = self.server.pages.get(visit.path)
        if isinstance(good, Reply) and good.status == 200 and "html" in good.content_type:
            return ANYWHERE[kind](good.data, rng)
        return None


class Lists:
    kinds, exports = (*ANYWHERE, *ON_GITHUB), ("repos", "links", "outcomes")

    def __init__(self, server, size, seed):
        self.server = server
        worlds.generated(server, size, seed)

    def crawl(self, project, **options):
        return project.use(self.server).crawl(ROOT, DEPTH_LIMIT=3, **options)

    def edit(self, rng):
        name = self.server.add(f"new/project-{rng.randrange(10**6)}", "# New\n").name
        self.server.repos[ROOT].readme += f"- [New](https://github.com/{name}) - Just in.\n"

    def spoil(self, visit, kind, rng):
        repo = self.server.repos.get(visit.path[1:].lower())
        if not repo or repo.name.startswith("new/"):
            return None
        if kind in ON_GITHUB:
            return ON_GITHUB[kind](repo)
        return ANYWHERE[kind](self.server.answer(visit).data, rng)


def soak(folder, world, rounds, seed, confirm_after="12h"):
    """Each round is an outage of one to three passes. Returns the bad answers sent, by kind."""
    rng, sent = random.Random(seed), Counter()
    project = Project(folder / "refreshed", RETRY_TIMES=1, CONFIRM_LOSS_AFTER=confirm_after)
    world.crawl(project)
    first_seen = _first_seen(project)
    for number in range(rounds):
        world.edit(rng)
        kinds = rng.sample(world.kinds, rng.choice([1, 3, len(world.kinds)]))
        share = rng.choice([0.1, 0.4, 0.8])

        def intercept(visit, kinds=kinds, share=share, number=number):
            # By path, so that the order of requests does not matter.
            own = random.Random(f"{seed} {number} {visit.path}")
            kind = own.choice(kinds)
            if own.random() < share and (reply := world.spoil(visit, kind, own)) is not None:
                sent[kind] += 1
                return reply
            return None

        world.server.intercept = intercept
        for _ in range(1 + (number + 1) % 3):
            ended = world.crawl(project, DELTAFETCH_RESET=True, code=None)
        world.server.intercept = None
        if "Finished" not in ended.err and "No seed" not in ended.err:
            # Bad answers may stop a pass. Its rest is not the clean pass.
            world.crawl(project, DELTAFETCH_RESET=True, code=None)
    world.crawl(project)

    clean = Project(folder / "clean")
    world.crawl(clean)
    for kind, expected in clean.snapshot(*world.exports).items():
        found = project.snapshot(kind)[kind]
        extra, lacking = (
            [x for x in a if x not in b] for a, b in [(found, expected), (expected, found)]
        )
        assert not extra and not lacking, f"{kind}: extra {extra[:5]}, lacking {lacking[:5]}"
    assert len(project.raw_pages()) == len(clean.raw_pages()), "raw pages were lost or left behind"
    assert first_seen.items() <= _first_seen(project).items(), "an entry lost its first_seen"
    return sent


def _first_seen(project):
    return {(link["source"], link["url"]): link["first_seen"] for link in project.export("links")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=150, help="posts, and repositories")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--confirm-after", default="12h", help="CONFIRM_LOSS_AFTER")
    options = parser.parse_args()
    for world, new_server in ((Blog, Server), (Lists, GitHub)):
        with tempfile.TemporaryDirectory() as folder, new_server() as server:
            filled = world(server, options.size, options.seed)
            sent = soak(Path(folder), filled, options.rounds, options.seed, options.confirm_after)
        print(f"{world.__name__}: equal to a clean run after {sent.total():,} bad answers")
        print("  " + ", ".join(f"{count:,} {kind}" for kind, count in sent.most_common()))


if __name__ == "__main__":
    main()
