import argparse
import pkgutil
import re
import shlex

import pytest
from scrapy.settings import Settings, default_settings
from scrapy.utils.misc import walk_modules_iter

from crawler import addon, filters, settings
from crawler.catalog import records
from crawler.cli.command import CatalogCommand
from crawler.config.values import ENGINE_RULES, PROJECT_RULES
from crawler.spiders import components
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
WIRING = re.compile(r".*(_MODULES?|_MIDDLEWARES|_PIPELINES|_HANDLERS)|EXTENSIONS.*|ADDONS")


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
    names = {*ENGINE_RULES, *PROJECT_RULES, *addon.DEFAULTS, *components.SETTINGS}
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


def test_every_command_in_the_docs_is_one_that_we_take():
    lines = re.findall(
        r"^(?:\$ )?(?:\S+/)?(?:scrapy|awesome-crawler) (.*)", DOCS.replace("\\\n", ""), re.M
    )
    assert len(lines) > 20
    for line in lines:
        name, *words = shlex.split(line.partition(" | ")[0], comments=True)
        options, rest = parser_of(COMMANDS[name]).parse_known_args(words)
        assert not [word for word in rest if word.startswith("--")], line
        for setting in (pair.partition("=")[0] for pair in options.set):
            assert setting in {*ENGINE_RULES, *PROJECT_RULES, *vars(default_settings)}, line


def test_every_path_in_the_docs_is_real():
    for path in set(re.findall(r"[`\"](crawler(?:\.\w+)+)[`\"]", DOCS)):
        assert pkgutil.resolve_name(path)
    files = re.findall(r"`([\w/]+(?:/|\.py))`", PAGES[ROOT / "docs/architecture.md"])
    assert len(files) > 30
    assert [file for file in files if not (ROOT / "crawler" / file).exists()] == ["crawler/"]


def test_every_link_between_pages_leads_somewhere():
    for path, text in PAGES.items():
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            linked = (path.parent / target).resolve() if target else path
            assert linked.exists(), f"{path.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[linked].lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
