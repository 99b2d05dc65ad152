from crawler.extract.model import Link


def site(url, title, description=None, section=("Tools",)):
    """An entry that names no repository."""
    return Link(None, url, "entry", title, description, tuple(section))


def names(hits):
    return [hit.repo or hit.url for hit in hits]
