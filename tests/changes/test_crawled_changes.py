"""Real crawls, and then `changes`."""

from tests.harness import add_list, listing
from tests.standin import Reply

LIST, OTHER = "ann/awesome-things", "cy/awesome"


def told(project):
    records = project.run("changes", "--json").records()
    return sorted((each["change"], each["repo"] or each["url"], each["list"]) for each in records)


def test_lists(project, github):
    add_list(github, OTHER, "x/dropped", "x/old", "x/retired")
    home = add_list(github, LIST, OTHER, "x/moving", "x/staying", "x/leaving")
    more = "\n- [More tools](more.md)\n"
    home.readme = listing(OTHER, "x/moving") + more
    home.files["more.md"] = listing("x/staying", "x/leaving")
    project.use(github).crawl(LIST)

    github.add("x/fresh")
    github.rename("x/old", "x/new")
    github.repos["x/retired"].archived = True
    github.repos[OTHER].readme = listing("x/old", "x/retired")
    home.readme = listing(OTHER, "x/staying") + more
    home.files["more.md"] = listing("x/moving", "x/fresh")
    project.crawl(LIST, DELTAFETCH_MAX_AGE=0)
    assert told(project) == [
        ("added", "x/fresh", LIST),
        ("archived", "x/retired", None),
        ("removed", "x/dropped", OTHER),
        ("removed", "x/leaving", LIST),
        ("renamed", "x/new", None),
    ]


def test_a_site(project, server):
    def publish(nonce, **articles):
        menu = "".join(f'<a href="/{name}">{name}</a>' for name in ("lost", *articles))
        server.pages.clear()
        for name, text in {"": "Welcome", **articles}.items():
            server.pages[f"/{name}"] = Reply(
                f"<title>{name}</title><script nonce={nonce}></script><nav>{menu}</nav>"
                f"<main><p>{text}.</p></main><footer>Served in {nonce} ms</footer>"
            )

    publish(1, same="Stays as it is", edited="It costs 5", lost="Not for long")
    project.crawl_site(server.url)
    publish(2, same="Stays as it is", edited="It costs 6", new="Just in")
    project.crawl_site(server.url, DELTAFETCH_MAX_AGE=0)
    assert told(project) == [
        ("added", f"{server.url}/new", None),
        ("changed", f"{server.url}/edited", None),
        ("gone", f"{server.url}/lost", None),
    ]
