# MOVED
# ruff: noqa
from crawler.engine.frontier import Ack as Ack
from crawler.engine.frontier import NewRow as NewRow
from crawler.engine.frontier import REQUEST as REQUEST
from crawler.engine.frontier import Row as Row
from crawler.engine.frontier import State as State
