# MOVED
# ruff: noqa
from crawler.catalog.passes import end_pass_if_restored as end_pass_if_restored
from crawler.catalog.passes import note_commits as note_commits
