"""From a file and given checks to findings."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from crawler.audit.accepted import Accepted
from crawler.audit.checks import UrlCheck, is_vanished
from crawler.audit.redirects import check_redirects
from crawler.cli.print_audit import print_audit
from crawler.errors import BadUsage
from crawler.library.audit import Files, PublishedList, Site, read_subject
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
        (f"{GH}/x/y/tree/react", f"{GH}/x/y/tree/vue", False),
        (f"{GH}/x/y/tree/react", f"{GH}/x/y", False),
        (f"{GH}/x/y/blob/main/a.md", f"{GH}/x/y/blob/master/a.md", True),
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
        ("/a", [(301, "/lander")], "failed", None),
        ("/", [(302, "/lander?from=x")], "failed", None),
        ("/2019/a", [(301, "/blog/")], "failed", None),
        ("/docs/v1/a", [(301, "/docs/")], "failed", None),
        ("/docs/index.html", [(301, "/docs/")], "ok", "/docs/"),
        ("/old/blog", [(301, "/blog/")], "ok", "/blog/"),
        ("/a", [(301, "/#/tools")], "ok", "/#/tools"),
        ("/a", [(301, "/b#one"), (301, "/c")], "ok", "/c#one"),
        ("/a", [(301, "/b;jsessionid=1F?utm_source=x&id=2#c")], "ok", "/b?id=2#c"),
        ("/a", [(301, "/a?fbclid=1")], "ok", None),
        ("/a", [(301, "/en-US/a")], "ok", None),
        ("/a", [(301, "/sv-se/a")], "ok", None),
        ("/a", [(301, "/go/a")], "ok", "/go/a"),
        ("/a", [(301, "/b"), (301, "/b?hl=de")], "ok", "/b"),
        ("/de/a", [(301, "/en/a")], "ok", None),
        ("/en/a", [(301, "/en/b")], "ok", "/en/b"),
        ("/a", [(301, "/b?X-Amz-Signature=1")], "ok", None),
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
        "- [{GH}/{name}]({GH}/{name}/tree/main/cli#use) - Or {GH}/x/older.  \r\n"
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


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("[X/Old]({GH}/x/old)", "[y/New]({GH}/y/New)"),
        ("[**`x/old`** CLI]({GH}/x/old)", "[**`y/New`** CLI]({GH}/y/New)"),
        ("<a href='{GH}/x/old'><b>x/old</b></a>", "<a href='{GH}/y/New'><b>y/New</b></a>"),
        ("[x/old][1] [x/old][1]\n\n[1]: {GH}/x/old", "[y/New][1] [y/New][1]\n\n[1]: {GH}/y/New"),
        ("[x/old]\n\n[x/old]: {GH}/x/old", "[y/New][x/old]\n\n[x/old]: {GH}/y/New"),
        ("[old]({GH}/x/old) [x/older]({GH}/x/old)", "[old]({GH}/y/New) [x/older]({GH}/y/New)"),
        ("[s.example/a](https://s.example/a)", "[s.example/b](https://s.example/b)"),
    ],
)
def test_a_links_text_follows_if_it_spells_the_old_address(audit, readme, written, mended):
    renamed = UrlCheck(f"{GH}/x/old", Outcome.OK, repo="y/New")
    moved = UrlCheck("https://s.example/a", Outcome.OK, moved_to="https://s.example/b")
    assert audit(written.format(GH=GH), renamed, moved, fix=True).findings == []
    assert readme.read_text() == mended.format(GH=GH)


def test_a_move_onto_another_entry_is_a_duplicate_and_is_not_written(audit, readme):
    text = entries(f"{GH}/x/old", f"{GH}/y/new", "https://s.example/b", "https://s.example/a")
    renamed = UrlCheck(f"{GH}/x/old", Outcome.OK, repo="y/new")
    moved = UrlCheck("https://s.example/a", Outcome.OK, moved_to="https://s.example/b")
    report = audit(text, renamed, moved, fix=True)
    assert lines(report) == [(3, "duplicate"), (3, "renamed"), (6, "duplicate"), (6, "moved")]
    assert readme.read_text() == text


def test_what_remains_after_a_fix_names_the_url_in_the_file(audit):
    shelved = UrlCheck(f"{GH}/x/old", Outcome.OK, repo="y/new", archived=True)
    rows = audit(entries(f"h{GH}/x/old"), shelved, fix=True).rows()
    assert [(row["finding"], row["url"], row["fixed"]) for row in rows] == [
        ("malformed", f"h{GH}/x/old", True),
        ("renamed", f"{GH}/x/old", True),
        ("archived", f"{GH}/y/new", False),
    ]


def test_different_pages_that_move_to_one_page_are_unknown(audit):
    urls = [f"https://s.example/{name}" for name in ("one", "two", "moss")]
    checks = [UrlCheck(url, Outcome.OK, moved_to="https://s.example/about-moss") for url in urls]
    assert lines(audit(entries(*urls), *checks)) == [(3, "unknown"), (4, "unknown"), (5, "moved")]


def test_a_closing_dot_is_a_slip_only_if_the_name_has_none(audit, readme):
    text = entries(f"{GH}/x/dotted.", f"{GH}/x/plain.", f"{GH}/x/none.")
    gone = [UrlCheck(f"{GH}/x/{name}", Outcome.GONE) for name in ("plain.", "none.", "none")]
    assert lines(audit(text, *gone)) == [(4, "malformed"), (5, "gone")]
    audit(None, *gone, fix=True)
    assert readme.read_text() == text.replace("plain.", "plain")


def test_entries_that_share_a_reference_are_duplicates_on_their_own_lines(audit):
    text = f"# List\n\n- [a][moss] - A.\n- [b][moss] - B.\n- [moss] - C.\n\n[moss]: {GH}/x/moss\n"
    report = audit(text)
    assert lines(report) == [(4, "duplicate"), (5, "duplicate")]
    assert all("(README.md:3)" in finding.detail for finding in report.findings)


@pytest.mark.parametrize("link", ["[D3][d3]", "[R][]", "**[Tool]**(https://s.example/)"])
def test_an_entry_whose_link_shows_as_text_is_malformed(audit, link):
    assert lines(audit(f"- {link} - A tool.\n- [A] - An index.\n")) == [(1, "malformed")]


def test_a_link_that_a_cdn_handles_is_not_checked(audit):
    url = "https://s.example/cdn-cgi/l/email-protection"
    assert audit(entries(f"{url}#1f2e"), UrlCheck(url, Outcome.GONE)).findings == []


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def commit(**files):
    """Commit these files, whose names have __ for a slash and no .md, to a list on GitHub."""
    git("init", "--initial-branch=trunk")
    git("config", "remote.origin.url", f"{GH}/ann/list")
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    for name, text in files.items():
        path = Path(f"{name.replace('__', '/')}.md")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    git("add", ".")
    git("commit", "-m", "Change")


@pytest.mark.parametrize("place", range(4))
def test_of_equal_lines_only_the_new_one_is_checked(audit, place):
    items = [f"- [t{n}]({GH}/x/t{n})\n\n  ![Go](go.png)\n\n" for n in range(4)]
    commit(README="".join(items[:place] + items[place + 1 :]))
    report = audit("".join(items), changed_since="HEAD")
    assert (report.count, lines(report)) == (2, [(4 * place + 3, "gone")])


@pytest.mark.parametrize("change", ["is a symbolic link", "becomes one", "is renamed"])
def test_a_readme_is_compared_with_its_old_self_wherever_that_was(audit, readme, change):
    text = entries("#broken-before", *(f"{GH}/x/r{n}" for n in range(5)))
    commit(**{"README" if change == "becomes one" else "docs__list": text})
    if change == "is renamed":
        git("mv", "docs/list.md", "README.md")
    else:
        if change == "becomes one":
            readme.rename("list.md")
        readme.symlink_to("list.md" if change == "becomes one" else "docs/list.md")
    if change == "is a symbolic link":
        commit()
    report = audit(f"{text}- [new](#broken-now)\n", changed_since="HEAD")
    assert lines(report) == [(9, "gone")]


def test_a_change_answers_for_the_old_links_that_it_breaks(audit):
    text = f"See [moss], [use](docs/a.md#use), [b]({GH}/ann/list/blob/trunk/b.md) and [WIP].\n\n"
    commit(README=f"{text}[moss]: {GH}/x/moss\n", docs__a="# Use", b="")
    Path("docs/a.md").write_text("# Usage")
    Path("b.md").unlink()
    report = audit(text, changed_since="HEAD", offline=True)
    assert [finding.detail for finding in report.findings] == [
        "no such anchor",
        "no such file",
        "[moss] is not defined",
    ]


def test_a_new_use_of_an_old_reference_is_checked(audit):
    text = f"- [a][moss] - A.\n\n[moss]: {GH}/x/moss\n"
    commit(README=text)
    assert lines(audit(f"- [b][moss] - B.\n{text}", changed_since="HEAD")) == [(1, "duplicate")]


@pytest.mark.parametrize(
    "url",
    [
        "./#{}",
        "/#{}",
        "../../#{}",
        "docs/#{}",
        "?tab=readme-ov-file#{}",
        f"{GH}/Ann/List#{{}}",
        f"{GH}/ann/list/tree/trunk/docs#{{}}",
        f"{GH}/ann/list/blob/HEAD/README.md#{{}}",
        f"{GH}/ann/list/blob/trunk/{{}}.md",
        f"{GH}/ann/list/raw/trunk/{{}}.md",
        "https://raw.githubusercontent.com/ann/list/refs/heads/trunk/{}.md",
    ],
)
def test_links_into_the_lists_own_repository_are_looked_up_in_the_checkout(audit, url):
    commit(docs__README="# New")
    Path("new.md").touch()
    report = audit(f"# New\n[a]({url.format('new')})\n[b]({url.format('lost')})", offline=True)
    assert (lines(report), report.left_unchecked) == ([(3, "gone")], 0)


def test_a_link_to_another_branch_is_left_to_github(audit):
    commit(README="")
    refs = ["gh-pages/README.md", "main/none.md", "main/README.md"]
    report = audit(" ".join(f"{GH}/ann/list/blob/{each}" for each in refs), offline=True)
    assert (report.findings, report.left_unchecked) == ([], 2)


def test_an_accepted_duplicate_accepts_no_further_copy(audit, tmp_path):
    twice = entries(f"{GH}/x/y", f"{GH}/x/y")
    Accepted(tmp_path).add(audit(twice).problems)
    commit(README=twice)
    more = twice.replace("- ", f"- [new]({GH}/X/Y) - New.\n- ", 1) + f"- [y]({GH}/x/y/) - Y.\n"
    assert len(audit(more).problems) == 2
    assert lines(audit(None, changed_since="HEAD")) == [(3, "duplicate"), (6, "duplicate")]
    Accepted(tmp_path).add(audit(None).problems)
    assert (audit(None).findings, audit(None).warnings) == ([], [])


def test_an_earlier_versions_line_accepts_the_copies_that_were_there(audit, tmp_path):
    rules = tmp_path / ".audit-accepted"
    header = "# Findings that `audit` leaves out. Each line is a finding, or `any`, and then a URL."
    rules.write_text(f"{header}\nduplicate {GH}/x/y\n")
    commit(README=entries(*[f"{GH}/x/y"] * 3))
    report = audit(None)
    assert (report.findings, report.accepted) == ([], 2)
    assert "from an earlier version" in report.warnings[0]
    assert lines(audit(entries(*[f"{GH}/x/y"] * 4), changed_since="HEAD")) == [(6, "duplicate")]
    rules.write_text(f"duplicate {GH}/x/y\n")
    assert len(audit(None).problems) == 2


@pytest.mark.parametrize("is_shared", [False, True])
def test_accepted_lines_follow_a_url_that_is_fixed(audit, tmp_path, is_shared):
    rules = tmp_path / ".audit-accepted"
    old = f"archived {GH}/x/old  # still good\r\nduplicate {GH}/x/old\r\n"
    rules.write_bytes(old.encode())
    commit(README=entries(f"{GH}/x/old", f"{GH}/x/old"), other=f"{GH}/x/old" * is_shared)
    shelved = [
        UrlCheck(f"{GH}/{name}", Outcome.OK, repo="y/new", archived=True)
        for name in ("x/old", "y/new")
    ]
    assert len(audit(None, *shelved, fix=True).fixed) == 2
    assert rules.read_bytes().decode() == old * is_shared + old.replace("x/old", "y/new")
    report = audit(None, *shelved)
    assert (report.findings, report.warnings) == ([], [])


def test_what_is_accepted_after_a_fix_is_accepted_under_its_new_url(audit, tmp_path):
    shelved = UrlCheck(f"{GH}/x/old", Outcome.OK, repo="y/new", archived=True)
    report = audit(entries(f"{GH}/x/old", f"{GH}/x/old"), shelved, fix=True)
    Accepted(tmp_path).add(report.problems)
    written = (tmp_path / ".audit-accepted").read_text().splitlines()
    assert written[1:] == [f"archived {GH}/y/new", f"duplicate {GH}/y/new"]


def test_the_accepted_lines_that_match_nothing_are_named(audit, tmp_path):
    rules = [
        f"archived {GH}/x/removed",
        f"gone {GH}/x/is-back",
        f"gone {GH}/x/silent",
        f"gone {GH}/x/in-another-file",
        f"any {GH}/y/*",
        f"suggestion {GH}/x/refused",
    ]
    (tmp_path / ".audit-accepted").write_text("\n".join(rules))
    commit(other=f"{GH}/x/in-another-file")
    text = entries(f"{GH}/x/is-back", f"{GH}/x/silent", f"{GH}/y/skipped")
    assert audit(text, UrlCheck(f"{GH}/x/silent", Outcome.FAILED)).warnings == [
        f".audit-accepted:{line} no longer matches anything: {rules[line - 1]}" for line in (1, 2)
    ]
    assert len(audit(None, offline=True).warnings) == 1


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


def test_actions_get_annotations_and_a_summary(audit, tmp_path, monkeypatch, capfd):
    summary = tmp_path / "summary.md"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    hostile = UrlCheck("https://s.example/", Outcome.FAILED, "<b>\n\n::stop-commands::x")
    print_audit(audit(entries("a%0Ab.md", hostile.url), hostile), strict=False, as_json=False)
    file = f"file={tmp_path.name}/README.md"
    assert capfd.readouterr().err.splitlines() == [
        f"::error {file},line=3,title=gone::a%250Ab.md: no such file",
        f"::warning {file},line=4,title=unknown::https://s.example/: <b> ::stop-commands::x",
    ]
    assert "<td>README.md:3</td><td>gone</td>" in summary.read_text()
    assert "&lt;b&gt; ::stop" in summary.read_text()


@pytest.mark.parametrize("as_json", [False, True])
def test_actions_get_ten_errors_at_most_and_no_command_of_the_list(
    audit, monkeypatch, capfd, as_json
):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    text = "".join(f"[##[error]{n}] (https://s.example/{n})\n" for n in range(12))
    print_audit(audit(text), strict=False, as_json=as_json)
    out, err = capfd.readouterr()
    assert "##[" not in out + err
    assert len(err.splitlines()) == 10
    assert "And 3 more" in err.splitlines()[-1]
    if as_json:
        assert json.loads(out.splitlines()[0])["url"].startswith("[##[error]0]")


def test_an_argument_is_audited_as_what_it_names_or_refused(readme):
    readme.write_text("")
    assert read_subject(["README.md"], ()) == Files([readme])
    Path("link.md").symlink_to(readme)
    assert read_subject(["link.md", "./README.md", "README.md"], ()) == Files([readme])
    for word in (
        "x/y",
        f"{GH}/x/y/",
        f"{GH}/x/y?tab=readme-ov-file#readme",
        "git@github.com:x/y.git",
    ):
        assert read_subject([word], ()) == PublishedList("x/y")
    assert read_subject(["blog.example/docs"], ()) == Site("https://blog.example/docs")
    for end in ("/pull/5000", "/tree/next", "/blob/main/other.md", "#tools"):
        with pytest.raises(BadUsage, match="a part or a version of x/y"):
            read_subject([f"{GH}/x/y{end}"], ())
    for word in ("docs/none.md", "./none", "README.rst", ".", f"{GH}/x", "word"):
        with pytest.raises(BadUsage):
            read_subject([word], ())
