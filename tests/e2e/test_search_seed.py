"""`crawl awesome_lists -a search=QUERY`."""

import json
from datetime import date, timedelta

import pytest

from tests.harness import add_list
from tests.standin import Reply


def add_repos(github, count, stars=lambda number: 100 + number):
    for number in range(count):
        created = date(2015, 1, 1) + timedelta(days=number * 37 % 3600)
        github.add(f"o/r{number}", stars=stars(number), created_at=f"{created}T01:02:03Z")
    return set(github.repos)


def searches(github):
    return [visit for visit in github.api.log if b"search(" in visit.body]


def test_every_match_is_catalogued_though_stars_change_meanwhile(project, github):
    names = add_repos(github, 1150, stars=lambda number: 100)
    github.add("too/few", stars=99)
    github.add("my/secret", stars=500, private=True)

    def star_the_last(visit):
        if b"after:" in visit.body and len(searches(github)) < 12:
            for repo in sorted(github.repos.values(), key=lambda repo: (-repo.stars, repo.id))[
                -9:-1
            ]:
                repo.stars += 1000

    github.api.intercept = star_the_last
    err = project.use(github).crawl(search="stars:>=100").err
    repos = project.repos()
    assert set(repos) == names
    assert {record["depth"] for record in repos.values()} == {1}
    assert "GitHub counts 1,151 repositories for stars:>=100, which will take about 4 min" in err
    assert "Search: all 1,151 that GitHub counted have arrived" in err
    assert not github.log and max(visit.concurrent for visit in github.api.log) == 1
    assert "secret" not in json.dumps(project.export("outcomes"))


def test_it_finds_lists_beside_other_seeds_and_a_second_run_refreshes(project, github):
    add_list(github, "ann/awesome-things", "bo/jar")
    github.add("cy/seed")
    arguments = {"seeds": "cy/seed", "search": "topic:awesome-list", "source": "pages"}
    project.use(github).crawl(**arguments)
    depths = {name: record["depth"] for name, record in project.repos().items()}
    assert depths == {"cy/seed": 0, "ann/awesome-things": 1, "bo/jar": 2}
    assert github.api.log == searches(github)
    add_list(github, "di/awesome-more")
    assert "Refreshing" in project.crawl(**arguments).err
    assert "di/awesome-more" in project.repos()
    assert "topic:awesome-list" in project.run("status").out


@pytest.mark.parametrize(("withheld", "code"), [(1, 0), (3, 1)])
def test_fewer_than_github_counted_is_said(project, github, withheld, code):
    add_repos(github, 120)
    github.api.unsearchable = {f"o/r{number}" for number in range(withheld)}
    err = project.use(github).crawl(search="stars:>=100", code=code).err
    assert f"{withheld} of the 120 that GitHub counted did not arrive" in err
    assert len(project.repos()) == 120 - withheld
    assert len(searches(github)) == 4


def test_a_page_that_times_out_is_made_smaller_and_one_that_fails_can_be_retried(project, github):
    names = add_repos(github, 120)
    github.api.intercept = lambda visit: Reply(status=502) if b"after:" in visit.body else None
    assert "retry" in project.use(github).crawl(search="stars:>=100", code=1).err.splitlines()[-1]
    github.api.intercept = lambda visit: Reply(status=502) if b"first: 100" in visit.body else None
    project.run("retry")
    project.crawl(search="stars:>=100")
    assert set(project.repos()) == names
    assert {each["outcome"] for each in project.export("outcomes")} == {"ok"}


def test_a_bad_query_or_no_token_is_one_line(project, github):
    (line,) = project.use(github).crawl(search="stars:many", code=2).err.splitlines()
    assert "Can't read 'stars:many'" in line and not github.api.log
    assert "matches no repository" in project.crawl(search="star:>5", code=1).err.splitlines()[-1]
    error = {"data": None, "errors": [{"type": "INVALID", "message": "More than five operators"}]}
    github.api.intercept = lambda visit: Reply(json.dumps(error), content_type="application/json")
    assert "five operators" in project.crawl(search="a OR b", code=1).err.splitlines()[-1]
    project.env["GITHUB_TOKEN"] = ""
    (line,) = project.crawl(search="stars:>5", code=2).err.splitlines()
    assert "search needs the environment variable GITHUB_TOKEN" in line


@pytest.mark.slow
def test_two_workers_share_a_search_through_a_kill(new_project, postgres, github):
    names = add_repos(github, 2500)
    url = postgres.new_database()
    workers = [new_project(name, DATABASE_URL=url, DATA_DIR="../data").use(github) for name in "ab"]
    first, second = (each.start("crawl", "awesome_lists", search="stars:>=100") for each in workers)
    github.api.wait_for(30, timeout=120)
    first.kill()
    assert "all 2,500 that GitHub counted" in second.wait(0, timeout=300).err
    assert set(workers[1].repos()) == names
    assert len(github.api.log) <= 2500 / 20
