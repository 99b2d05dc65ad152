# MOVED
# ruff: noqa
from crawler.engine.politeness.throttle import FIRST_PAUSE_SECONDS as FIRST_PAUSE_SECONDS
from crawler.engine.politeness.throttle import LONGEST_PAUSE as LONGEST_PAUSE
from crawler.engine.politeness.throttle import RateLimit as RateLimit
