# MOVED
# ruff: noqa
from crawler.parsing.parse import ParseInput as ParseInput
from crawler.parsing.parse import ParseResult as ParseResult
from crawler.parsing.processing import ProcessorFailure as ProcessorFailure
