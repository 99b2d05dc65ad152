"""`awesome-crawler`: Scrapy's command line with this project's settings, from any folder."""

import os
import sys

from scrapy.cmdline import execute


def main() -> None:
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    # Users' filters and processors import from the working folder, as in a Scrapy project.
    sys.path.append("")
    execute()
