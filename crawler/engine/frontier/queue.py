# MOVED
# ruff: noqa
from crawler.engine.frontier import INSERT as INSERT
from crawler.engine.frontier import PAST_DEPTH_LIMIT as PAST_DEPTH_LIMIT
from crawler.engine.frontier import Queue as Queue
from crawler.engine.frontier import SUSPECT_CRASHES as SUSPECT_CRASHES
