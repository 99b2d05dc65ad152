# MOVED
# ruff: noqa
from crawler.spiders.scope import GitHubScope as GitHubScope
from crawler.spiders.scope import REPOS as REPOS
from crawler.spiders.scope import TOPICS as TOPICS
