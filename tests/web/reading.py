"""Reads the site's pages in tests."""

from parsel import Selector


def page(site, path):
    response = site.get(path)
    assert response.status_code == 200, (path, response.text)
    return Selector(response.text)


def texts(selector, css):
    return selector.css(css).xpath("normalize-space()").getall()


def names(site, path):
    return texts(page(site, path), "main .name")
