# MOVED
# ruff: noqa
from crawler.search.index import expression as expression
from crawler.search.index import forms_for as forms_for
