# MOVED
# ruff: noqa
from crawler.urls import LINK_PREFIX as LINK_PREFIX
from crawler.urls import LONGEST_KEY as LONGEST_KEY
from crawler.urls import link_key as link_key
import sys, types


class _Callable(types.ModuleType):  # Importing this module hides the package's function.
    def __call__(self, url):
        return link_key(url)


sys.modules[__name__].__class__ = _Callable
