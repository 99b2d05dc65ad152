# MOVED
# ruff: noqa
from crawler.engine.politeness.hosts import Pace as Pace
from crawler.engine.politeness.hosts import ThrottleSettings as ThrottleSettings
