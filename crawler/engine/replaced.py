"""Warns of Scrapy's settings that have no effect, since the engine does their work another way."""

import logging
from collections.abc import Mapping

from scrapy.settings import BaseSettings, iter_default_settings

logger = logging.getLogger(__name__)

# By the start of their names.
REPLACED = {
    "AUTOTHROTTLE_": "the adaptive throttle does that work; see ADAPTIVE_THROTTLE_ENABLED",
    "CONCURRENT_REQUESTS_PER_IP": "limits are kept by host; see CONCURRENT_REQUESTS_PER_DOMAIN",
    "DUPEFILTER_CLASS": "the frontier filters duplicates; see REQUEST_FINGERPRINTER_CLASS",
    "RANDOMIZE_DOWNLOAD_DELAY": "see DOWNLOAD_DELAY_JITTER",
    "ROBOTSTXT_PARSER": "robots.txt is always read with Protego",
    "SCHEDULER_": "the frontier is the queue, ordered by priority and then by depth",
}
# The one value that is honoured: it turns filtering off.
HONOURED = {"DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter"}


def warn_of_replaced_settings(
    settings: BaseSettings, replaced: Mapping[str, str] = REPLACED
) -> None:
    for name, default in iter_default_settings():
        instead = next((why for start, why in replaced.items() if name.startswith(start)), None)
        if instead and str(settings[name]) not in (str(default), HONOURED.get(name)):
            logger.warning("%s has no effect here: %s.", name, instead)
