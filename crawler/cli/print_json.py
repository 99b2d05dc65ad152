# MOVED
# ruff: noqa
from crawler.cli.console import print_json as print_json
