import asyncio
from contextlib import closing
from datetime import date

import pytest

from crawler.errors import ProcessingFailed
from crawler.extract.model import Repository
from crawler.github import build_page
from crawler.parsing.parse import ParseInput
from crawler.parsing.parser import Parser
from crawler.parsing.processing import run_processors
from crawler.processors import Page, Result, json_ld

SITE = "https://a.example"
RECIPE = '{"@type": "Recipe"}'


def heading(page):
    return {"heading": page.css("h1::text").get(), "depth": page.record["depth"]}


def echo(page):
    return page.record["answer"]


def run(answer, *others):
    page = Page(f"{SITE}/d/", "<h1>Soup</h1>", {"depth": 1, "answer": answer})
    return run_processors([f"{__name__}.{name}" for name in (*others, "echo")], page)


def scripts(*bodies):
    return Page(SITE, "".join(f'<script type="application/LD+json">{b}</script>' for b in bodies))


@pytest.mark.parametrize(
    "body",
    [
        RECIPE,
        f"[{RECIPE}, 1]",
        f'{{"@context": "https://schema.org", "@graph": [{RECIPE}]}}',
        f"//<![CDATA[\n{RECIPE}\n//]]>",
        f"/*<![CDATA[*/{RECIPE};/*]]>*/",
        f"<!-- {RECIPE} -->",
    ],
)
def test_json_ld_as_published(body):
    page = scripts("{broken", body, "", "[" * 5000, '{"name": "a\nb"}')
    assert json_ld(page) == {"json_ld": [{"@type": "Recipe"}, {"name": "a\nb"}]}


def test_no_json_ld_adds_nothing():
    assert json_ld(Page(SITE, "")) is None


def test_answers_are_merged_and_urls_resolved():
    answer = Result({"depth": 2}, iter(["x", "/d/x", None, "mailto:x"]))
    assert run(answer, "heading") == ({"heading": "Soup", "depth": 2}, [f"{SITE}/d/x"])
    assert run(None) == run(Result()) == ({}, [])
    assert run((None, "/one")).urls == [f"{SITE}/one"]


def test_fields_become_plain_json():
    fields = {1: (float("nan"), "a\0\ud800\nb", date(2026, 1, 2), {"y", "x"}, 2**70)}
    assert run(fields).fields == {"1": [None, "a\nb", "2026-01-02", ["x", "y"], str(2**70)]}


@pytest.mark.parametrize(
    ("answer", "others", "message"),
    [
        ("text", [], "echo: TypeError: returned 'text'"),
        ({"a": object()}, [], "echo: TypeError: a field of type object"),
        (({}, (1 / 0 for _ in "x")), [], "echo: ZeroDivisionError"),
        (None, ["missing"], "missing: AttributeError"),
    ],
)
def test_a_failure_names_the_processor(answer, others, message):
    with pytest.raises(ProcessingFailed, match=message):
        run(answer, *others)


def test_a_repositorys_markdown_is_its_readme():
    html = build_page(Repository("a/b", 1), "<h1>B</h1><p>Hello").decode()
    assert Page("https://github.com/a/b", html, {"repo": "a/b"}).markdown == "# B\n\nHello"


def summary(page):
    return {"markdown": page.markdown, "etag": page.headers[page.url.rpartition("/")[2]]}


def test_a_processor_gets_markdown_and_headers_and_its_traceback_is_logged_once(caplog):
    async def read_all():
        parser = Parser(1, 60, ["tests.test_processors.summary"])
        body, headers = b"<nav>Menu</nav><h1>Soup</h1>", {"etag": "1"}
        with closing(parser.pool):
            return [
                await parser.read(
                    ParseInput("page", f"{SITE}/{name}", 0, "", body, headers=headers)
                )
                for name in ("etag", "one", "two")
            ]

    good, first, second = asyncio.run(read_all())
    assert good.content.record["extra"] == {"markdown": "# Soup", "etag": "1"}
    (logged,) = caplog.messages
    assert 'test_processors.py", line' in logged and logged.endswith("KeyError: 'one'\n")
    assert first.reason.endswith("KeyError: 'one'") and second.reason.endswith("KeyError: 'two'")
