import json
import time

import pytest

from crawler.engine.politeness.hosts import Pace
from tests.harness import add_list, assert_same, gaps, listing
from tests.services import wait_until
from tests.standin import Reply, worlds

LIST = "ann/awesome-things"
NAMES = [f"owner/project-{number}" for number in range(120)]


def api_error(status, body, **headers):
    return Reply(json.dumps(body), status, headers, content_type="application/json")


@pytest.mark.slow
def test_the_api_gives_the_same_catalog_in_few_requests(new_project, any_project, github):
    worlds.generated(github, 500)
    pages = new_project("pages").use(github)
    pages.crawl("awesome/root", DEPTH_LIMIT=3)
    github.log.clear()
    any_project.use(github).crawl("awesome/root", source="api", DEPTH_LIMIT=3)
    by_api, by_pages = any_project.snapshot("repos", "links"), pages.snapshot("repos", "links")
    for repo in by_api["repos"]:
        assert repo["language"] and repo["pushed_at"]
        repo["language"] = repo["pushed_at"] = None
    for repo in (*by_api["repos"], *by_pages["repos"]):
        del repo["score"]  # It counts `pushed_at`.
    assert_same(by_api, by_pages)
    assert not github.log
    assert len(github.api.log) <= 500 / 25
    assert max(visit.concurrent for visit in github.api.log) == 1

    before = any_project.export("repos"), any_project.export("links")
    any_project.run("reparse")
    assert (any_project.export("repos"), any_project.export("links")) == before


@pytest.mark.slow
def test_other_names_places_and_formats_of_readme(project, github):
    github.made_up = True
    rst = "Title\n=====\n\n* `Oak <https://github.com/from/rst>`_ - Trees.\n"
    github.add("r/rst", rst, readme_path="README.rst")
    github.add("r/docs", listing("from/docs"), readme_path="docs/README.md", branch="release/2")
    github.add("r/case", listing("from/case"), readme_path="Readme.markdown")
    github.add("r/link", listing("from/link"), readme_symlink_to="packages/core/README.md")
    github.add("r/big", listing("from/start") + "word " * 2000 + "\n\n" + listing("from/end"))
    github.add(
        "r/hidden",
        listing("from/dot-github"),
        readme_path=".github/README.md",
        files={"README.md": listing("not/this")},
    )
    github.add("r/awesome", rst.replace("/rst", "/list"), readme_path="README.rst")
    github.add("r/plain", "Just words.", readme_path="README")
    github.add("r/none")
    github.add("r/empty", empty=True)
    github.api.max_blob_size = 5000
    seeds = list(github.repos)
    project.use(github).crawl(",".join(seeds), source="api", DEPTH_LIMIT=1)
    assert set(seeds) < set(project.repos())
    assert {link["target"].partition("/")[2] for link in project.export("links")} == {
        *("rst", "list", "docs", "case", "link", "start", "end", "dot-github")
    }
    by_rest = {visit.path.split("/")[3] for visit in github.api.log if visit.method == "GET"}
    assert by_rest == {"awesome", "link", "big"}


def test_missing_blocked_renamed_and_private_do_not_fail_their_batch(project, github):
    github.remove("no/such")
    github.remove("is/blocked", 451)
    github.add("my/secret", "Codename Heron", private=True)
    add_list(github, LIST, "no/such", "is/blocked", "old/name", "my/secret", "bo/jar")
    github.rename("old/name", "new/name")
    project.use(github).crawl(LIST, source="api", LOG_LEVEL="DEBUG", LOG_FILE="crawl.log")
    assert {url: each["outcome"] for url, each in project.outcomes(github.url).items()} == {
        f"/{LIST}": "ok",
        "/bo/jar": "ok",
        "/new/name": "ok",
        "/old/name": "moved",
        "/no/such": "gone",
        "/is/blocked": "gone",
        "/my/secret": "gone",
    }
    assert len(github.api.log) == 2
    project.run("report", "-o", "report.html")
    stored = [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
    for content in (*stored, *project.raw_pages().values()):
        assert github.token.encode() not in content and b"Heron" not in content


@pytest.mark.slow
def test_a_timeout_halves_the_batch(project, github):
    add_list(github, LIST, *NAMES)
    github.api.max_batch = 15
    project.use(github).crawl(LIST, source="api", RETRY_ENABLED=False)
    assert github.api.batches[:4] == [1, 50, 25, 12]
    assert len(project.repos()) == 121


@pytest.mark.slow
def test_a_repository_that_always_times_out_fails_alone(project, github):
    add_list(github, LIST, *NAMES[:20])
    github.api.intercept = lambda visit: Reply(status=502) if b"project-7" in visit.body else None
    project.use(github).crawl(LIST, source="api")
    outcomes = project.outcomes(github.url)
    assert [url for url, each in outcomes.items() if each["outcome"] != "ok"] == [f"/{NAMES[7]}"]


@pytest.mark.slow
def test_it_sleeps_until_the_quota_resets(project, github):
    add_list(github, LIST, "bo/jar")

    def last_point(visit):
        if len(github.api.log) == 1:
            github.api.quota.set(1, reset_in=4)

    github.api.intercept = last_point
    project.use(github).crawl(LIST, source="api")
    assert len(github.api.log) == 2 and gaps(github.api.log)[0] >= 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "refusal",
    [
        lambda: api_error(403, {"message": "a secondary rate limit"}, **{"Retry-After": "2"}),
        lambda: api_error(
            200,
            {"errors": [{"type": "RATE_LIMITED", "message": "Exceeded"}]},
            **{"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3)},
        ),
    ],
)
def test_limits_pause_and_fail_nothing(project, github, refusal):
    github.add("bo/jar", 'Handles "errors" and the rate limit.')
    github.api.intercept = lambda visit: refusal() if len(github.api.log) == 1 else None
    project.use(github).crawl("bo/jar", source="api", RETRY_ENABLED=False)
    assert len(github.api.log) == 2 and gaps(github.api.log)[0] >= 2


def test_a_secondary_limit_with_no_time_waits_a_minute(project, github):
    github.api.script("/graphql", api_error(200, {"errors": [{"message": "secondary rate limit"}]}))
    running = project.use(github).start("crawl", "awesome_lists", source="api")
    wait_until(lambda: "paused by a rate limit" in running.err)
    with project.storage().hosts() as db:
        limit = Pace.loads(db.value("SELECT pace FROM hosts")).limit
    assert limit.paused_until - limit.paused_at == pytest.approx(60)


@pytest.mark.slow
def test_secondary_limits_that_go_on_end_the_run(project, github):
    refusal = api_error(403, {"message": "a secondary rate limit"}, **{"Retry-After": "1"})
    github.api.intercept = lambda visit: refusal
    assert "secondary rate limit" in project.use(github).crawl(source="api", code=1).err
    assert len(github.api.log) == 7


def test_a_missing_or_rejected_token_is_one_line(project, github):
    project.use(github).env["GITHUB_TOKEN"] = ""
    (line,) = project.crawl(source="api", code=2).err.splitlines()
    assert "GITHUB_TOKEN" in line and not github.api.log
    project.env["GITHUB_TOKEN"] = "expired"
    assert "rejected GITHUB_TOKEN" in project.crawl(source="api", code=1).err.splitlines()[-1]
    assert len(github.api.log) == 1
    assert [each["outcome"] for each in project.export("outcomes")] == ["queued"]
    # The 401 told of a spent quota, which must not hold up a mended token.
    github.add("bo/jar")
    project.use(github).crawl("bo/jar", source="api")


def test_the_token_goes_nowhere_else(project, github, server):
    github.add_topic("moss", ["bo/jar"])
    github.api.script("/graphql", Reply.redirect(f"{server.url}/graphql", 307))
    project.use(github).crawl("https://github.com/topics/moss", source="api", code=1)
    assert not server.log
    assert github.log and not any("Authorization" in visit.headers for visit in github.log)


@pytest.mark.slow
def test_either_source_continues_the_other_even_after_a_kill(project, github):
    add_list(github, LIST, *NAMES)
    project.use(github).crawl(LIST, CLOSESPIDER_PAGECOUNT=10)
    project.crawl(LIST, source="api", CLOSESPIDER_PAGECOUNT=60)
    assert len(project.repos()) == 70
    github.api.script("/graphql", Reply(fault="hang"))
    running = project.start("crawl", "awesome_lists", seeds=LIST, source="api")
    github.api.wait_for(3)
    running.kill()
    project.crawl(LIST)
    assert len(project.repos()) == 121 and len(github.paths()) == 61


@pytest.mark.slow
def test_an_unreachable_api_is_exit_1_and_fails_nothing(project):
    project.env["GITHUB_TOKEN"] = "unused"
    assert "connection refused" in project.crawl(source="api", code=1).err
    assert [each["outcome"] for each in project.export("outcomes")] == ["queued"]


@pytest.mark.slow
def test_a_proxys_page_in_place_of_an_answer_keeps_the_queue(project, github):
    add_list(github, LIST, *NAMES)
    github.api.intercept = lambda visit: Reply("<h1>Log in</h1>") if github.api.batches else None
    ended = project.use(github).crawl(LIST, source="api", OUTAGE_TIMEOUT=1, code=1)
    assert "not as GitHub's API does" in ended.err.partition("Error:")[2]
    assert {each["outcome"] for each in project.export("outcomes")} == {"ok", "queued"}


def test_what_the_api_withholds_is_read_from_its_page(project, github):
    add_list(github, LIST, "guarded/jar", "bo/jar")
    github.api.forbidden_owners.add("guarded")
    repo = github.find(LIST)
    repo.files["more.md"] = listing("from/more")
    github.add("from/more")
    blob = f"/{LIST}/blob"
    repo.readme += f"\n## More\n\n- [More](https://github.com{blob}/master/more.md)\n"
    repo.readme += "- [Lost](lost.md)\n"
    github.pages[f"{blob}/master/more.md"] = Reply.redirect(f"{blob}/main/more.md", 302)
    project.use(github).crawl(LIST, source="api")
    assert set(project.repos()) == {LIST, "guarded/jar", "bo/jar", "from/more"}
    outcomes = project.outcomes()
    assert [outcomes[url]["outcome"] for url in outcomes if "lost.md" in url] == ["gone"]
    assert not [path for path in github.paths() if "lost" in path or "bo/jar" in path]


def test_partial_answers_bring_the_batch_down_to_what_is_answered(project, github):
    add_list(github, LIST, *NAMES)
    github.api.max_answered = 16
    project.use(github).crawl(LIST, source="api", RETRY_ENABLED=False)
    assert github.api.batches[:5] == [1, 50, 25, 16, 16]
    assert len(project.repos()) == 121


@pytest.mark.slow
def test_a_slow_query_is_followed_by_a_rest(project, github):
    add_list(github, LIST, *NAMES[:60])
    github.api.seconds_a_repo = 0.03
    project.use(github).crawl(LIST, source="api")
    assert gaps(github.api.log)[1] >= 1.5 * 1.3


@pytest.mark.slow
def test_a_spent_rest_quota_holds_up_no_query_even_on_enterprise_server(project, github):
    add_list(github, LIST, "r/link", *NAMES)
    github.add("r/link", "Words.", readme_symlink_to="docs/index.md")
    github.api.be_enterprise_server()
    github.api.rest_quota.remaining = 0

    def reset_soon(visit):
        if visit.method == "GET" and not github.api.rest_quota.remaining:
            github.api.rest_quota.set(0, reset_in=3)
            github.api.intercept = None

    github.api.intercept = reset_soon
    url = f"{github.api_url}/api/v3"
    ended = project.use(github).crawl(LIST, source="api", GITHUB_API_URL=url)
    assert "REST quota is spent" in ended.err and len(project.repos()) == 122
    log = github.api.log
    refused, answered = (visit for visit in log if visit.method == "GET")
    assert (refused.status, answered.status) == (403, 200) and answered.time - refused.time >= 3
    assert log[log.index(refused) + 1].method == "POST"


@pytest.mark.slow
def test_two_kills_in_a_query_cost_few_more_queries(project, github):
    add_list(github, LIST, *NAMES)
    project.use(github).crawl(LIST, source="api", CLOSESPIDER_PAGECOUNT=1)
    for asked in (2, 3):
        github.api.script("/graphql", Reply(fault="hang"))
        running = project.start("crawl", "awesome_lists", seeds=LIST, source="api")
        github.api.wait_for(asked)
        running.kill()
    project.crawl(LIST, source="api")
    assert len(project.repos()) == 121 and len(github.api.log) <= 7


@pytest.mark.parametrize("source", ["api", "pages"])
def test_a_closing_dot_is_part_of_a_name_only_if_github_has_that_name(project, github, source):
    for name in ("bo/inc.", "bo/inc", "bo/jar"):
        github.add(name)
    github.add(LIST, listing("bo/inc.", "bo/jar.", "bo/none."))
    project.use(github).crawl(LIST, source=source)
    assert set(project.repos()) == {LIST, "bo/inc.", "bo/jar"}
    assert {link["target"] for link in project.export("links")} == {"bo/inc.", "bo/jar", "bo/none."}
    assert project.outcomes(github.url)["/bo/none."]["outcome"] == "gone"


@pytest.mark.slow
def test_a_readme_that_takes_a_second_query_outlasts_a_long_delay(project, github):
    github.add("r/docs", "Words.", readme_path="docs/README.md")
    project.use(github).crawl("r/docs", source="api", DOWNLOAD_DELAY=7, DOWNLOAD_DELAY_JITTER=0)
    assert set(project.repos()) == {"r/docs"} and len(github.api.log) == 2
