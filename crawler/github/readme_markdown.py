# MOVED
# ruff: noqa
from crawler.github.pages import read_readme_document as read_readme_document
