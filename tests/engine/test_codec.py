import pytest
from scrapy import FormRequest, Request, Spider
from scrapy.http import JsonRequest

from crawler.engine.codec import dump_request, load_request
from crawler.errors import UnstorableRequest

URL = "http://127.0.0.1/a"


class Mine(Spider):
    name = "mine"

    def page(self, response): ...

    by_another_name = lambda self, response: None  # noqa: E731


class Other:
    def page(self, response): ...


class Slotted(JsonRequest):
    __slots__ = ("seconds",)

    def __init__(self, seconds):
        super().__init__(URL, data={"a": 1})
        self.seconds = seconds


def test_requests_come_back_as_they_were():
    spider = Mine()
    for request in (
        Request(URL),
        Request(URL, spider.page, errback=spider.by_another_name, meta={"pair": (1, 2)}),
        FormRequest(URL, formdata={"q": "é"}),
        JsonRequest(URL, data=[1], dumps_kwargs={"indent": 2}),
        Slotted(3),
    ):
        back = load_request(URL, dump_request(request, spider, ()), spider)
        assert back.to_dict(spider=spider) == request.to_dict(spider=spider)
    assert back.seconds == 3
    assert dump_request(Request(URL), spider, ()) is None


def test_another_objects_method_of_the_same_name_is_no_callback():
    with pytest.raises(UnstorableRequest, match="must be spider methods"):
        dump_request(Request(URL, Other().page), Mine(), ())
