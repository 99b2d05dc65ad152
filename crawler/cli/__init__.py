"""`awesome-crawler`: Scrapy's command line with this project's settings, from any folder."""

import gc
import os
import sys


def main() -> None:
    # Importing makes no garbage, and looking for some takes a sixth of its time.
    gc.disable()
    from scrapy.cmdline import execute

    gc.freeze()
    gc.enable()
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    # Users' filters and processors import from the working folder, as in a Scrapy project.
    sys.path.append("")
    execute()
