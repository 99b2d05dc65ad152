import re

import pytest

from crawler.errors import BadUsage
from crawler.spiders.seeds import read_seeds
from crawler.urls import normalize_url

BOTH = ["ann/acorn", "bo/jar"]
A, B = "https://github.com/ann/acorn", "https://github.com/bo/jar"


def repository(text):
    match = re.fullmatch(r"(?:https://github\.com/)?([\w-]+/[\w.-]+)(#\w+)?", text)
    return match and match[1].lower()


def site(text):
    return normalize_url(text if "://" in text else f"https://{text}")


@pytest.fixture
def read(tmp_path):
    def read(content, parse=repository):
        path = tmp_path / "seeds.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_seeds(None, str(path), parse, "OWNER/REPO")

    return read


def test_argument_and_file_combine_without_repeats(tmp_path):
    (tmp_path / "f").write_text(f"{B}\n{A}\n")
    assert read_seeds(" Ann/Acorn, ann/acorn,", str(tmp_path / "f"), repository, "") == BOTH
    assert read_seeds(None, None, repository, "") == []


@pytest.mark.parametrize("collection", [list, tuple, iter])
def test_a_script_gives_a_list_and_a_path(tmp_path, collection):
    (tmp_path / "f").write_text("c.example\n")
    found = read_seeds(collection([" a.example/x,y", "b.example"]), tmp_path / "f", site, "")
    assert found == ["https://a.example/x,y", "https://b.example/", "https://c.example/"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251"])
def test_a_url_keeps_its_letters(read, encoding):
    sheet = "Название;URL\nГлавная страница;https://a.example/новости\n"
    assert read(sheet.encode(encoding), site) == [site("a.example/новости")]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
def test_encodings_and_line_ends(read, encoding, newline):
    assert read(newline.join(["ann/acorn # café", "", "bo/jar"]).encode(encoding)) == BOTH


@pytest.mark.parametrize(
    "content",
    [
        f"# mine\n  {A}#readme  # good, TCP/IP\n// old\nbo/jar # also, CI/CD\n",
        "ann/acorn, bo/jar",
        f"{A},{B}",
        '"ann/acorn"\n`bo/jar`\n',
        "repo\nann/acorn\nbo/jar\n",
        "repo,note\nann/acorn,a stray\0\nbo/jar,x\n",
        "about,Repo URL\nTCP/IP,ann/acorn\nCI/CD,bo/jar\n",
        "about;repo\nTCP/IP, and more;ann/acorn\n;\nC# #1;bo/jar\n",
        "Stars/month\trepo\n1\tann/acorn\n2\tbo/jar\n",
        "#,repo\n1,ann/acorn\n2,bo/jar\n",
        "sep=;\nMy seeds\n\nrepo;note\nann/acorn;a\nbo/jar;b\n",
        "My links\n\nrepo,note\nann/acorn,TCP/IP\nbo/jar,b\n",
        f'repo,id,url,description\nann/acorn,1,{A},"two\nx/y, ""lines"""\nbo/jar,2,{B},\n',
        f"Projekt,Notiz\n{A},TCP/IP\n{B},Netz\n",
        "ann/acorn,TCP/IP\nbo/jar,A cache\n",
        "ann/acorn,Link checker\nbo/jar,A cache\n",
        'repo,note\nann/acorn,"never closed\nbo/jar,x\n',
        f"| Name | Link |\n|---|:-:|\n| TCP/IP | [a]({A}) |\n| Jar | {B} |\n",
        f"# Mine\n- [Tools](#tools)\n## Tools\n* [a]({A} 'A') - Like [c](c/d), TCP/IP.\n1. <{B}>",
        f"- [![ci](c/d)](#x) [Site](https://a.example) ([Source]({A}))\n- [x] Jar: {B}.\n",
        "<!-- not\nthese/ones -->\n- ann/acorn - TCP/IP\n- bo/jar: CI/CD\n---\n",
    ],
)
def test_files_as_people_write_them(read, content):
    assert read(content) == BOTH


@pytest.mark.parametrize(
    "content",
    [
        "URL\nhttps://a.example/x,y?q=1;2\nhttps://b.example/z,w\n",
        "https://a.example/x,y?q=1;2,https://b.example/z,w",
        'title,url\nNode.js,"https://a.example/x,y?q=1;2"\nB,"https://b.example/z,w"\n',
        "- Cakes - https://a.example/x,y?q=1;2\n- [B](https://b.example/z,w)\n",
    ],
)
def test_commas_inside_urls(read, content):
    assert read(content, site) == ["https://a.example/x,y?q=1;2", "https://b.example/z,w"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a/b\n\nTCP/IP is nice\n", "line 3: can't read 'TCP/IP is nice': expected OWNER/REPO"),
        ("not a repo\na/b\n", "line 1: can't read 'not a repo'"),
        ("bad repo\na/b\n", "line 1: can't read 'bad repo'"),
        ('repo,note\na/b,"x\ny"\noops,TCP/IP\n', "line 4: can't read 'oops'"),
        ("repo,note\n,TCP/IP\n", "line 2: can't read ',TCP/IP'"),
        ("\x1b[2J\n", r"line 1: can't read '\x1b[2J'"),
        ("", "has no seeds"),
        ("repo,url\n# none\n", "has no seeds"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
)
def test_bad_files_are_named(read, content, message):
    with pytest.raises(BadUsage, match=rf"seeds\.txt.*{re.escape(message)}"):
        read(content)


@pytest.mark.parametrize(
    ("seeds", "name", "message"),
    [
        (" , ", None, "seeds is empty"),
        ([], None, "seeds is empty"),
        (["a/b", None], None, "a list of strings"),
        (7, None, "a list of strings"),
        (None, ["seeds.txt"], "the name of a file"),
        ("a/b,nope", None, "can't read 'nope'"),
        (None, "", "seeds_file is empty"),
        (None, "no-such-file", "no-such-file can't be read: No such file"),
        (None, ".", "can't be read"),
    ],
)
def test_bad_arguments(seeds, name, message):
    with pytest.raises(BadUsage, match=message):
        read_seeds(seeds, name, repository, "OWNER/REPO")
