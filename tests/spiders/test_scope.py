import pytest

from crawler.engine.addresses import is_private
from crawler.engine.frontier import Row
from crawler.filters import ADS_AND_SOCIAL
from crawler.spiders.scope import BLOCKED, OFFSITE, SiteScope

SEED = "http://blog.example/"
HOME = Row(1, SEED, SEED, "page", "http://blog.example", 0)


def refusal(url, domains=(), blocked=ADS_AND_SOCIAL, step=1):
    scope = SiteScope([SEED], domains, blocked, 2083)
    return scope.refusal(url, step, HOME)


@pytest.mark.parametrize(
    ("url", "domains", "expected"),
    [
        ("https://blog.example/a", [], None),
        ("http://www.blog.example/", [], None),
        ("http://shop.blog.example/", [], OFFSITE),
        ("http://blog.example:8080/", [], OFFSITE),
        ("http://a.b.docs.example:8080/", ["docs.example"], None),
        ("http://docs.example./", ["docs.example"], None),
        ("http://mydocs.example/", ["docs.example"], OFFSITE),
        ("http://docs.example.evil.example/", ["docs.example"], OFFSITE),
        ("http://docs.example@evil.example/", ["docs.example"], OFFSITE),
        ("http://evil.example/docs.example", ["docs.example"], OFFSITE),
        ("http://anywhere.example/", ["*"], None),
        ("https://www.facebook.com/", ["*"], BLOCKED),
        ("https://www.facebook.com/", ["facebook.com"], None),
    ],
)
def test_domains(url, domains, expected):
    assert refusal(url, domains) == expected


def test_a_users_blocked_domains_beat_seeds_and_domains():
    assert refusal(SEED, blocked=["blog.example"]) == BLOCKED
    assert refusal("http://a.docs.example/", ["docs.example"], ["a.docs.example"]) == BLOCKED


def test_a_seeds_redirect_carries_scope_only_to_the_same_site():
    assert refusal("https://www.blog.example:8443/", step=0) is None
    assert refusal("https://en.blog.example/", step=0) is None
    assert "-a domains=other.example" in refusal("https://other.example/", step=0)


def test_a_host_has_a_www_twin_and_an_address_has_none():
    scope = SiteScope(["http://www.a.example:81/", "http://127.0.0.1/", "http://[::1]/"], [], [], 0)
    assert scope.named_hosts == {"a.example", "www.a.example", "127.0.0.1", "::1"}
    assert scope.is_named("https://a.example:81/") and not scope.is_named("http://a.example/")


@pytest.mark.parametrize(
    "address",
    [
        *("127.8.9.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "::ffff:127.0.0.1"),
        *("64:ff9b::a00:1", "2002:7f00:1::"),
    ],
)
def test_private_addresses(address):
    assert is_private(address)


@pytest.mark.parametrize("address", ["140.82.112.3", "2606:50c0::1", "::ffff:140.82.112.3"])
def test_public_addresses(address):
    assert not is_private(address)
