# MOVED
# ruff: noqa
from crawler.engine.failures import redirect_target as redirect_target
from crawler.engine.failures import retry_after as retry_after
from crawler.engine.failures import server_time as server_time
