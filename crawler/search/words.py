# MOVED
# ruff: noqa
from crawler.search.text import is_unspaced as is_unspaced
from crawler.search.text import label_words as label_words
from crawler.search.text import name_words as name_words
from crawler.search.text import squashed as squashed
from crawler.search.text import words as words
