import pytest

from crawler import addon, settings
from crawler.spiders.awesome_lists import AwesomeListsSpider
from crawler.spiders.site import SiteSpider
from tests.components import Bench

OURS = settings.CATALOG_COMPONENTS


@pytest.mark.parametrize("name", OURS)
def test_settings_show_the_add_ons_components_too(name):
    enabled = {path: order for path, order in addon.COMPONENTS.get(name, {}).items() if order}
    # None is one that our spiders turn off.
    assert [
        path for path, order in enabled.items() if OURS[name].get(path, 0) not in (order, None)
    ] == []


@pytest.mark.parametrize("name", OURS)
def test_a_users_component_or_subclass_changes_none_of_ours(tmp_path, name):
    class Mine(SiteSpider):
        custom_settings = {name: {"scrapy.spiders.Spider": 300}}  # noqa: RUF012

    def components(spider):
        return dict(Bench(tmp_path, spider).crawler.settings.getwithbase(name))

    assert components(Mine) == components(SiteSpider) | {"scrapy.spiders.Spider": 300}
    assert OURS[name].items() <= components(Mine).items()


def test_a_subclass_may_have_methods_named_like_arguments(tmp_path):
    class Mine(AwesomeListsSpider):
        def follow(self): ...
        def source(self): ...
        def search(self): ...

    spider = Bench(tmp_path, Mine, seeds="ann/awesome").spider
    assert spider.job_arguments == {"follow": "all"} and not spider.github_api
