"""Checks the settings before anything uses them: Scrapy's and ours, in any project."""

import logging

from scrapy.settings import BaseSettings
from scrapy.utils.reactor import is_reactor_installed

from crawler.config.imports import check_imports
from crawler.config.names import near_misses
from crawler.config.paths import check_paths
from crawler.config.values import check_values

logger = logging.getLogger(__name__)


def check_settings(settings: BaseSettings) -> None:
    """Raise BadUsage for the first bad value, and log a warning for each misspelled name."""
    check_values(settings)
    check_paths(settings)
    check_components(settings)
    for warning in near_misses(settings):
        logger.warning(warning)


def check_components(settings: BaseSettings) -> None:
    # A module that imports Twisted's reactor before Scrapy has chosen one installs the wrong one.
    if is_reactor_installed() or not settings.getbool("TWISTED_REACTOR_ENABLED", True):
        check_imports(settings, names=settings)
