import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.urls.github import blob_file, repo_name, topic_name

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
ends = st.sampled_from("aZ9_-")


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Ann/Acorn",
        "http://github.com/Ann/Acorn/",
        "https://www.GitHub.com:443/Ann/Acorn.git",
        "https://github.com/Ann/Acorn#readme",
        "https://github.com/Ann/Acorn?tab=readme-ov-file",
        "https://github.com/Ann/Acorn/tree/main/a%20b",
        "https://github.com//Ann/Acorn//actions",
        "https://github.com/Ann/%41corn",
        "https://github.com/bo/jar/../../Ann/Acorn",
        "https://github.com/https://github.com/Ann/Acorn",
        "https://ann@github.com/Ann/Acorn",
        " https://github.com/Ann/Acorn ",
        "https://github.com/Ann/Acorn).",
        "https://github.com/Ann/Acorn\u200b",
        "https://github.com/Ann/Acorn%E2%80%8B",
        "https://github.com/Ann/Acorn%C2%A0",
        "https://github.com/Ann/Acorn，很好/很快",
        "https://github.com/Ann/Acorn%EF%BC%8Cwords",
        "https://github.com/Ann/Acorn(archived)",
        "github.com/Ann/Acorn",
        "//github.com/Ann/Acorn",
        "git@github.com:Ann/Acorn.git",
        "git://github.com/Ann/Acorn.git",
        "git+https://github.com/Ann/Acorn",
        "hhttps://github.com/Ann/Acorn",
        "https;//github.com/Ann/Acorn",
        "%5Bhttps://github.com/bo/jar%5D(https://github.com/Ann/Acorn/actions)",
    ],
)
def test_spellings_of_one_repository(url):
    assert repo_name(url) == "Ann/Acorn"


@pytest.mark.parametrize(
    "name", ["education/classroom", "a/b.py", "a/.emacs.d", "a/a.github.io", "a-/b--", "a_b/c"]
)
def test_odd_names(name):
    assert repo_name(f"https://github.com/{name}") == name


@pytest.mark.parametrize(
    "url",
    [
        "",
        "https://github.com",
        "https://github.com/ann",
        "https://github.com/ann/",
        "https://github.com/ann/..",
        "https://github.com/ann/.git",
        "https://github.com/ann?next=/acorn",
        "https://github.com/ann/a%00b",
        "https://github.com/ann/" + "a" * 101,
        "https://github.com/Sponsors/ann",
        "https://github.com/topics/awesome",
        "https://github.com/mcp/ann/acorn",
        "https://github.com/ann/café",
        "https://github.com/user-attachments/assets/1",
        "https://gist.github.com/ann/1f",
        "https://ann.github.io/acorn/docs",
        "https://raw.githubusercontent.com/ann/acorn/main/a",
        "https://gihub.com/ann/acorn",
        "https://github.com.evil.example/ann/acorn",
        "https://github.com@evil.example/ann/acorn",
        "https://evil.example\\@github.com/ann/acorn",
        "https://docs.example/github.com/ann/acorn",
        "https://archive.example/2020/https://github.com/ann/acorn",
        "javascript://github.com/ann/acorn",
        "/ann/acorn",
        "http://[",
    ],
)
def test_near_misses(url):
    assert repo_name(url) is None


def test_other_hosts_count_when_named():
    url = "http://127.0.0.1:8123/ann/acorn"
    assert repo_name(url, ["127.0.0.1:8123"]) == "ann/acorn"
    assert repo_name(url, ["127.0.0.1:8124"]) is repo_name(url) is None


def test_topics():
    assert topic_name("https://github.com/topics/web-scraping/?l=go") == "web-scraping"
    assert topic_name("https://github.com/topics") is None
    assert topic_name("https://other.example/topics/go") is None


def test_files():
    url = "https://github.com/ann/acorn/blob/main/docs/a%20b.md?plain=1#top"
    assert blob_file(url) == ("ann/acorn", "main/docs/a b.md")
    assert blob_file("https://github.com/ann/acorn/tree/main/docs") is None
    assert blob_file("https://github.com/ann/acorn/blob/main") is None


@quick
@given(
    st.builds(
        "x{}/{}{}".format, st.text("aZ9_-", max_size=38), st.text("aZ9._-", max_size=99), ends
    ),
    st.sampled_from(["https://", "http://www.", ""]),
    st.sampled_from(["", "/", ".git", "#readme", "?a=b/c", "/tree/main/x", "//actions"]),
)
def test_every_shape_reduces_to_the_name(name, start, end):
    assert repo_name(f"{start}github.com/{name}{end}") == name


@quick
@given(st.sampled_from(["", "https://github.com/", "github.com/a/", "git@", "["]), st.text())
def test_reduction_never_raises_and_is_final(start, rest):
    topic_name(start + rest)
    blob_file(start + rest)
    if name := repo_name(start + rest):
        assert repo_name(f"https://github.com/{name}/issues") == name
