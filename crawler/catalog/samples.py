# MOVED
# ruff: noqa
from crawler.catalog.passes import Sample as Sample
from crawler.catalog.passes import read_samples as read_samples
from crawler.catalog.passes import write_samples as write_samples
