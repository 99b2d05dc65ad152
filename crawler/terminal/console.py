# MOVED
# ruff: noqa
from crawler.text import counted as counted
from crawler.cli.console import heading as heading
from crawler.cli.console import number as number
from crawler.cli.console import show as show
from crawler.cli.console import table as table
from crawler.cli.console import text as text
from crawler.cli.console import whole as whole
