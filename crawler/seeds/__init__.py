# MOVED
# ruff: noqa
from crawler.spiders.seeds import read_seeds as read_seeds
