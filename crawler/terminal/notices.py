# MOVED
# ruff: noqa
from crawler.terminal import log_to_file as log_to_file
from crawler.terminal import notify as notify
from crawler.terminal import program as program
from crawler.terminal import say as say
