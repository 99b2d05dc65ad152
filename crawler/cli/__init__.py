"""`awesome-crawler`: Scrapy's command line with this project's settings, from any folder."""

import os
import sys

from crawler.cli.start import import_for_good


def main() -> None:
    import_for_good("scrapy.cmdline")
    from scrapy.cmdline import execute

    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    # Users' filters and processors import from the working folder, as in a Scrapy project.
    sys.path.append("")
    execute()
