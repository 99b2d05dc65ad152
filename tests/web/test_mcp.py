"""The MCP server, asked by the SDK's own client."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from crawler import Catalog
from crawler.search.derived import refresh_storage
from crawler.storage import Storage
from crawler.web.mcp import build_server
from tests.catalog.filling import awesome, entry, fill, page, raw_page
from tests.web.sample import fill_sample


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert len(result.content[0].text) < 22_000
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


def test_the_command_answers_on_standard_input_and_output(project):
    fill_sample(project.storage())
    article = page("https://site.example/long", "Long")
    paragraphs = "".join(f"<p>Step {n}\x1b\u202e is about brewing tea.</p>" for n in range(900))
    html = raw_page(article, f"<main>{paragraphs}</main>".encode(), {"Content-Type": "text/html"})
    fill(project.storage(), article, pages=[html])
    store = (project.data / "pages").rename(project.folder / "elsewhere")
    program, *words = project.command("mcp", RAW_HTML_STORE=store)
    server = StdioServerParameters(command=program, args=words, env=project.env, cwd=project.folder)

    async def converse():
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert len(tools) == 7
            assert all(tool.description and tool.annotations.read_only_hint for tool in tools)

            found = await ask(client, "search", query="crawler", language="go")
            assert [hit["repo"] for hit in found["results"]] == ["x/spider"]
            assert found["total"] == 1
            small = await ask(client, "top", max_stars=10, pushed_since="2025-01-01")
            assert [hit["repo"] for hit in small["results"]] == ["x/small"]
            assert "license" in (await ask(client, "search", query="web", license="MIT"))["note"]
            assert (await ask(client, "top", ranking="rising"))["results"][0]["repo"] == "x/fresh"
            shown = await ask(client, "show", name="https://github.com/x/spider")
            assert "The one I use" in [each["description"] for each in shown["listed_in"]]
            sections = (await ask(client, "list_sections", name="a/list"))["results"]
            assert sections[0] == {"section": 1, "path": ["Web", "Crawlers"], "entries": 4}
            entries = (await ask(client, "list_entries", name="a/list", section=1))["results"]
            assert [each["title"] for each in entries if each["gone"]] == ["dead"]
            (change,) = (await ask(client, "changes", words="parser"))["results"]
            assert (change["change"], change["repo"]) == ("added", "x/fresh")

            first = await ask(client, "document", name=article.key)
            rest = await ask(client, "document", name=article.key, offset=first["next_offset"])
            assert (first["markdown"] + rest["markdown"]).count("is about brewing tea.") == 900
            assert "next_offset" not in rest
            assert not {"\x1b", "\u202e"} & set(first["markdown"])

            for tool, arguments, cause in [
                ("show", {"name": "no/such"}, "no crawl has met it"),
                ("changes", {"since": "soon"}, "Can't tell when"),
                ("search", {"query": "a", "limit": 5000}, "less than or equal to 50"),
                ("search", {"query": "a", "lang": "go"}, "but not lang"),
                ("list_entries", {"name": "a/list", "section": 9}, "no section 9"),
            ]:
                result = await client.call_tool(tool, arguments)
                assert result.is_error and cause in result.content[0].text

    asyncio.run(converse())


def test_long_answers_are_cut_and_paging_loses_nothing(tmp_path):
    names = [f"x/tool-{number}" for number in range(120)]
    storage = Storage(tmp_path)
    fill(storage, awesome("a/list", [entry(x, "word " * 200, title="t" * 900) for x in names]))
    fill(storage, *(awesome(f"o{n}/list", [entry(names[0], "word " * 200)]) for n in range(60)))
    refresh_storage(storage)

    async def converse(catalog):
        async with Client(build_server(catalog)) as client:
            read, offset = [], 0
            while offset is not None:
                arguments = {"name": "a/list", "section": 1, "limit": 50, "offset": offset}
                answer = await ask(client, "list_entries", **arguments)
                assert len(answer["results"]) < 50
                read += [each["repo"] for each in answer["results"]]
                offset = answer.get("next_offset")
            assert read == names
            shown = await ask(client, "show", name=names[0])
            assert len(shown["listed_in"]) < shown["listed_in_total"] == 61

    with Catalog(tmp_path) as catalog:
        asyncio.run(converse(catalog))
