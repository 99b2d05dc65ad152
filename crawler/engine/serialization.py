# MOVED
# ruff: noqa
from crawler.engine.codec import dump_request as dump_request
from crawler.engine.codec import load_request as load_request
from crawler.engine.codec import pickled as pickled
from crawler.engine.codec import unpickled as unpickled
