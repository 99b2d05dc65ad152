import argparse
import pkgutil
import re
import shlex
import tomllib

import pytest
from scrapy.settings import Settings, default_settings
from scrapy.utils.misc import walk_modules_iter

from crawler import addon, filters, settings
from crawler.catalog import records
from crawler.cli.command import CatalogCommand
from crawler.config.values import ENGINE_RULES, PROJECT_RULES
from crawler.spiders import configuration
from crawler.spiders.awesome_lists import AwesomeListsSpider
from crawler.spiders.site import SiteSpider
from tests.harness import ROOT

PAGES = {path: path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
DOCS = "\n".join(PAGES.values())
COMMANDS = {
    module.__name__.rpartition(".")[2]: module.Command
    for module in walk_modules_iter("crawler.commands")
    if hasattr(module, "Command")
}
SPIDERS = {spider.name: spider for spider in (AwesomeListsSpider, SiteSpider)}
WIRING = re.compile(r".*_(MODULES?|MIDDLEWARES|PIPELINES|HANDLERS|COMPONENTS)|EXTENSIONS.*|ADDONS")


def parser_of(kind):
    command, parser = (
        kind(),
        argparse.ArgumentParser(add_help=False, conflict_handler="resolve", allow_abbrev=False),
    )
    command.settings = Settings()
    command.add_options(parser)
    return parser


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_of_ours_is_documented(name):
    assert re.search(rf"(scrapy |`){name}\b", DOCS)
    if issubclass(COMMANDS[name], CatalogCommand):
        own_help = parser_of(COMMANDS[name]).format_help().partition("Global Options")[0]
        own_help = own_help.partition("\n\n")[2]  # less the usage line, which has Scrapy's too
        assert [
            option
            for option in re.findall(r"--[a-z-]+", own_help)
            if not re.search(rf"{option}(?![\w-])", DOCS)
        ] == []


def test_every_setting_is_documented():
    names = {*ENGINE_RULES, *PROJECT_RULES, *addon.DEFAULTS, *configuration.SETTINGS}
    names |= {name for name in vars(settings) if name.isupper()}
    names -= {"ADS_AND_SOCIAL", "DEFAULT_FILTERS", "BOT_NAME"}
    page = PAGES[ROOT / "docs/settings.md"]
    assert [name for name in names if f"`{name}`" not in page and not WIRING.fullmatch(name)] == []


def test_every_argument_field_and_filter_is_documented():
    fields = [
        *records.REPO_FIELDS,
        *records.LINK_FIELDS,
        *records.PAGE_FIELDS,
        *records.OUTCOME_FIELDS,
    ]
    shipped = [name for name in vars(filters) if name.startswith(("skip_", "drop_", "strip_"))]
    names = [*AwesomeListsSpider.arguments, *SiteSpider.arguments, *fields, *shipped]
    assert [name for name in names if not re.search(rf"`{name}[`=]", DOCS)] == []


def mistakes_in(line):
    """The options, settings and spider arguments of a command line that we don't have."""
    name, *words = shlex.split(line.partition(" | ")[0], comments=True)
    options, rest = parser_of(COMMANDS[name]).parse_known_args(words)
    settings = {pair.partition("=")[0] for pair in options.set}
    arguments = {pair.partition("=")[0] for pair in getattr(options, "spargs", ())}
    return [
        *(word for word in rest if word.startswith("-")),
        *settings.difference(ENGINE_RULES, PROJECT_RULES, vars(default_settings)),
        *(arguments.difference(SPIDERS[rest[0]].arguments) if arguments else ()),
    ]


@pytest.mark.parametrize(
    ("line", "mistake"),
    [
        ("search web --lists", "--lists"),
        ("top --nov", "--nov"),
        ("top -x", "-x"),
        ("crawl site -s DEPTH_LIMT=1", "DEPTH_LIMT"),
        ("crawl site -a source=api", "source"),
    ],
)
def test_a_slip_in_a_command_is_seen(line, mistake):
    assert mistakes_in(line) == [mistake]


def test_every_command_in_the_docs_is_one_that_we_take():
    text, program = DOCS.replace("\\\n", ""), "(?:scrapy|awesome-crawler)"
    in_blocks = re.findall(rf"^(?:\$ |\S+=\S+ |.* run: )?(?:\S+/)?{program} (.*)", text, re.M)
    in_prose = re.findall(rf"`{program} ([^`]+)`", text)
    assert len(in_blocks) > 20 and len(in_prose) > 10
    assert [line for line in (*in_blocks, *in_prose) if mistakes_in(line)] == []


@pytest.mark.parametrize("spider", SPIDERS)
def test_the_help_of_crawl_names_each_argument(spider):
    told = re.search(rf"{spider} takes (.*?)\.(?: [a-z]+ takes|$)", COMMANDS["crawl"]().long_desc())
    assert set(SPIDERS[spider].arguments) <= set(re.findall(r"\w+", told[1]))


def test_the_readme_names_every_page_and_extra():
    readme = PAGES[ROOT / "README.md"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    names = [f"](docs/{path.name}) |" for path in ROOT.glob("docs/*.md")]
    names += [f"`{extra}`" for extra in project["optional-dependencies"]]
    assert [name for name in names if name not in readme] == []


def test_the_benchmarks_in_the_docs_are_those_that_can_be_run():
    files = ROOT.glob("tests/benchmarks/*.py")
    runnable = {path.stem for path in files if '"__main__"' in path.read_text()}
    text = PAGES[ROOT / "docs/benchmarks.md"] + (ROOT / "Makefile").read_text()
    assert set(re.findall(r"tests\.benchmarks\.(\w+)", text)) == runnable


def test_every_path_in_the_docs_is_real():
    for path in set(re.findall(r"[`\"](crawler(?:\.\w+)+)[`\"]", DOCS)):
        assert pkgutil.resolve_name(path)
    files = re.findall(r"`([\w/]+(?:/|\.py))`", PAGES[ROOT / "docs/architecture.md"])
    assert len(files) > 30
    assert [file for file in files if not (ROOT / "crawler" / file).exists()] == ["crawler/"]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page, flags=re.S), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_between_pages_leads_somewhere():
    for path, text in PAGES.items():
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            linked = (path.parent / target).resolve() if target else path
            assert linked.exists(), f"{path.name}: {target}"
            if anchor:
                assert anchor in anchors_of(PAGES[linked]), f"{path.name}: {target}#{anchor}"
