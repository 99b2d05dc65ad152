# MOVED
# ruff: noqa
from crawler.engine.politeness import Politeness as Politeness
