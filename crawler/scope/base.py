# MOVED
# ruff: noqa
from crawler.spiders.scope import BLOCKED as BLOCKED
from crawler.spiders.scope import OFFSITE as OFFSITE
from crawler.spiders.scope import Scope as Scope
from crawler.spiders.scope import within as within
