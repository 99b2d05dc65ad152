# MOVED
# ruff: noqa
from crawler.engine.passes import Start as Start
from crawler.engine.passes import progress as progress
