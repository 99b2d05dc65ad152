# MOVED
# ruff: noqa
from crawler.engine.passes import Leftovers as Leftovers
from crawler.engine.passes import in_redirect_loops as in_redirect_loops
from crawler.engine.passes import is_empty as is_empty
from crawler.engine.passes import leftovers as leftovers
