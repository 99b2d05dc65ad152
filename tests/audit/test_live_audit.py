"""From a file and given checks to findings."""

import socket
import subprocess

import pytest

from crawler.audit.accepted import Accepted
from crawler.audit.checks import UrlCheck, check_redirects, is_vanished
from crawler.audit.run import Files, PublishedList, Site, subject_of
from crawler.cli.print_audit import report_to_actions
from crawler.errors import BadUsage
from crawler.storage.outcomes import Outcome

GH = "https://github.com"


def entries(*urls):
    return "# List\n\n" + "".join(f"- [t{n}]({url}) - A tool.\n" for n, url in enumerate(urls))


def lines(report):
    return [(finding.link.line, finding.kind) for finding in report.findings]


@pytest.mark.parametrize(
    ("one", "other", "is_duplicate"),
    [
        (f"{GH}/x/y/issues?q=bug", f"{GH}/x/y/issues?q=help", False),
        (f"{GH}/x/y/issues?q=bug", f"{GH}/x/y/issues/?q=bug", True),
        (f"{GH}/x/y", "http://www.github.com/X/Y.git", True),
        (f"{GH}/x/y", f"{GH}/x/y?tab=readme-ov-file#readme", True),
        (f"{GH}/x/y", f"{GH}/x/y/blob/main/README.md", True),
        ("https://site.example/a", "http://www.Site.example/a/", True),
        ("https://site.example/?v=1", "https://site.example/?v=2", False),
    ],
)
def test_duplicates(audit, one, other, is_duplicate):
    assert lines(audit(entries(one, other))) == [(4, "duplicate")] * is_duplicate


@pytest.mark.parametrize(
    ("url", "hops", "outcome", "moved_to"),
    [
        ("/a", [(301, "/b"), (308, "/c")], "ok", "/c"),
        ("/a", [(301, "/b"), (302, "/b/v2")], "ok", "/b"),
        ("/a", [(302, "/b"), (301, "/c")], "ok", None),
        ("/a", [(301, "/b"), (302, "/users/sign_in?next=b")], "failed", None),
        ("/a", [(301, "/")], "failed", None),
        ("/a", [(301, "/en/index.html")], "failed", None),
        ("/a", [(301, "/404.html")], "failed", None),
        ("/a", [(301, "/blog/login-forms")], "ok", "/blog/login-forms"),
        ("/index.html", [(301, "/")], "ok", "/"),
    ],
)
def test_only_a_permanent_redirect_to_a_real_page_is_a_move(url, hops, outcome, moved_to):
    site = "https://site.example"
    answer = check_redirects(site + url, [(status, site + path) for status, path in hops])
    assert (answer.outcome, answer.moved_to) == (outcome, moved_to and site + moved_to)


def test_a_repository_may_be_renamed_to_a_word_for_a_login():
    assert check_redirects(f"{GH}/x/old", [(301, f"{GH}/x/auth")]).outcome == Outcome.OK
    assert check_redirects(f"{GH}/x/y/new", [(302, f"{GH}/login?to=x")]).outcome == Outcome.FAILED


def test_a_project_that_got_a_site_of_its_own_has_moved():
    for site, moved in (("https://moss.example/", True), ("https://casino.example/", False)):
        answer = check_redirects("https://ann.pages.example/moss/", [(301, site)])
        assert (answer.moved_to == site) is moved


@pytest.mark.parametrize(
    ("its_error", "known_error", "vanished"),
    [
        (socket.EAI_NONAME, None, True),
        (socket.EAI_AGAIN, None, False),
        (socket.EAI_NONAME, socket.EAI_NONAME, False),
        (None, None, False),
    ],
)
def test_a_host_is_gone_only_if_a_working_resolver_denies_it(
    monkeypatch, its_error, known_error, vanished
):
    def resolve(name, *_, **__):
        if error := {"its": its_error, "github.com": known_error}[name]:
            raise socket.gaierror(error, "")

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    assert is_vanished("its") is vanished


def test_only_an_entry_is_archived_or_stale_and_stale_is_no_problem(audit):
    text = entries(f"{GH}/x/shelved", f"{GH}/x/idle") + f"\nIt began as {GH}/x/shelved, long ago.\n"
    report = audit(
        text,
        UrlCheck(f"{GH}/x/shelved", Outcome.OK, repo="x/shelved", archived=True),
        UrlCheck(f"{GH}/x/idle", Outcome.OK, repo="x/idle", pushed_at="2015-01-01T00:00:00Z"),
    )
    assert lines(report) == [(3, "archived"), (4, "stale")]
    assert report.failures(strict=True) == report.findings[:1]


def test_unknown_says_since_when_until_the_link_answers(audit, monkeypatch):
    url = "https://site.example/"
    since = []
    for day, outcome in enumerate(["failed", "failed", "failed", "ok", "failed"]):
        monkeypatch.setattr("time.time", lambda day=day: day * 86400)
        since += [each.since for each in audit(entries(url), UrlCheck(url, outcome)).findings]
    assert since == [None, "1970-01-01T00:00:00Z", "1970-01-01T00:00:00Z", None]


def test_fix_changes_the_urls_and_no_other_byte(audit, readme):
    template = (
        "\ufeff# Lïst\r\n"
        "- [{GH}/x/old]({GH}/{name}/tree/main/cli#use) - Or {GH}/x/older.  \r\n"
        "- [site]({site}#top) and <a href='{site}'>raw</a>, `https://s.example/a`\n"
        "- [one][ref] [two][ref] [dead]({GH}/x/dead) https://s.example/ab\r\n\r\n"
        "[ref]: {GH}/{name}.git"
    )
    text = template.format(GH=GH, name="x/old", site="https://s.example/a")
    report = audit(
        text,
        UrlCheck(f"{GH}/x/old", Outcome.OK, repo="y/New"),
        UrlCheck(f"{GH}/x/dead", Outcome.GONE),
        UrlCheck("https://s.example/a", Outcome.OK, moved_to="https://s.example/b)'c"),
        fix=True,
    )
    assert len(report.fixed) == 4
    expected = template.format(GH=GH, name="y/New", site="https://s.example/b%29%27c")
    assert readme.read_bytes() == expected.encode()


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def test_a_change_answers_only_for_itself(audit, readme, tmp_path):
    jar, old_fault = f"- [jar]({GH}/bo/jar) - Jars.\n", "- [was](#broken-before)\n"
    contents = "[a](#caches) [b](help.md)\n\n"
    readme.write_text(f"{contents}## Caches\n{old_fault}{jar}")
    (tmp_path / "help.md").write_text("Help")
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*words)
    sorted_anew = audit(
        f"{contents}## Caches\n{jar}{old_fault}".replace("\n", "\r\n"), changed_since="HEAD"
    )
    assert (sorted_anew.count, sorted_anew.findings) == (0, [])

    (tmp_path / "help.md").unlink()
    added = f"- [Jar!]({GH}/bo/jar) - Mine.\n- [new](#broken-now)\n"
    report = audit(f"{contents}## Stores\n{added}{old_fault}{jar}", changed_since="HEAD")
    assert lines(report) == [(1, "gone"), (1, "gone"), (4, "duplicate"), (5, "gone")]
    assert "README.md:7" in report.findings[2].detail
    with pytest.raises(BadUsage, match="no commit"):
        audit("", changed_since="--all")


def test_accepting_a_finding_hides_that_finding_only(audit, tmp_path):
    text = entries(f"{GH}/x/y", f"{GH}/x/y", "a%20b.md", "")
    Accepted(tmp_path).add(audit(text).problems)
    report = audit(text, UrlCheck(f"{GH}/x/y", Outcome.GONE))
    assert (lines(report), report.accepted) == ([(3, "gone"), (4, "gone")], 3)

    rules = tmp_path / ".audit-accepted"
    rules.write_bytes(f"\ufeff# Ours\r\n\r\nany {GH}/x/*  # why\r\n".encode())
    assert [each.kind for each in audit(text).findings] == [
        "gone",
        "malformed",
    ]
    rules.write_text("\nhttps://site.example/\n")
    with pytest.raises(BadUsage, match="accepted:2 must be a finding and a URL"):
        Accepted(tmp_path)


def test_actions_get_annotations_and_a_summary(audit, tmp_path, monkeypatch, capsys):
    summary = tmp_path / "summary.md"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    hostile = UrlCheck("https://s.example/", Outcome.FAILED, "<b>\n\n::stop-commands::x")
    report_to_actions(audit(entries("a%0Ab.md", hostile.url), hostile), strict=False)
    file = f"file={tmp_path.name}/README.md"
    assert capsys.readouterr().err.splitlines() == [
        f"::error {file},line=3,title=gone::a%250Ab.md: no such file",
        f"::warning {file},line=4,title=unknown::https://s.example/: <b> ::stop-commands::x",
    ]
    assert "<td>README.md:3</td><td>gone</td>" in summary.read_text()
    assert "&lt;b&gt; ::stop" in summary.read_text()


def test_an_argument_is_audited_as_what_it_names_or_refused(readme):
    readme.write_text("")
    assert subject_of(["README.md"], ()) == Files([readme])
    for word in (
        "x/y",
        f"{GH}/x/y/",
        f"{GH}/x/y?tab=readme-ov-file#readme",
        "git@github.com:x/y.git",
    ):
        assert subject_of([word], ()) == PublishedList("x/y")
    assert subject_of(["blog.example/docs"], ()) == Site("https://blog.example/docs")
    for end in ("/pull/5000", "/tree/next", "/blob/main/other.md", "#tools"):
        with pytest.raises(BadUsage, match="a part or a version of x/y"):
            subject_of([f"{GH}/x/y{end}"], ())
    for word in ("docs/none.md", "./none", "README.rst", ".", f"{GH}/x", "word"):
        with pytest.raises(BadUsage):
            subject_of([word], ())
