from base64 import b64encode

import pytest

from crawler.errors import BadUsage
from crawler.middlewares.credentials import Credentials
from crawler.spiders.site import read_site_seeds


def test_a_login_is_taken_off_its_seed_and_kept_for_that_origin(tmp_path):
    (tmp_path / "seeds.txt").write_text("- https://bo:p%40ss@B.example:443/x\n")
    credentials = Credentials()
    seeds = read_site_seeds(
        "http://ann:a,b@a.example,c.example", tmp_path / "seeds.txt", credentials
    )
    assert seeds == ["http://a.example/", "https://c.example/", "https://b.example/x"]
    assert credentials.header_for("http://a.example/deep") == b"Basic " + b64encode(b"ann:a,b")
    assert credentials.header_for("https://b.example/") == b"Basic " + b64encode(b"bo:p@ss")
    for url in ("http://b.example/", "http://a.example:81/", "http://www.a.example/", seeds[1]):
        assert credentials.header_for(url) is None


@pytest.mark.parametrize(
    "seeds",
    [
        "http://ann:s3cret/x@a.example/",
        "http://ann:s3cret#x@a.example/",
        "ftp://ann:s3cret@a.example/",
        "ann:s3cret@a.example",
        "http://ann:s3cret@/",
        "http://ann:s3cret@a.example/,http://ann:other@a.example/b",
        "http://ann:s3cret/" + "x" * 300 + "@a.example/",
        "http://ann:s3cret/x,y@a.example/",
        ["http://ann:s3cret@a.example/", None],
    ],
)
def test_no_error_shows_a_password(seeds):
    with pytest.raises(BadUsage) as raised:
        read_site_seeds(seeds, None, Credentials())
    assert "s3cret" not in str(raised.value) and not raised.value.__context__
