# MOVED
# ruff: noqa
from crawler.changes.formats import by_day_and_list as by_day_and_list
from crawler.changes.formats import detail_of as detail_of
from crawler.changes.formats import subject_of as subject_of
from crawler.changes.formats import title_for as title_for
