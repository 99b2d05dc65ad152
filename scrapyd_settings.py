"""The settings module of the egg that scrapyd-deploy builds. No wheel holds it.

scrapyd adds the egg to the end of the import path, where an installed `crawler` would hide it.
This module has a name of its own, so it is found in the egg, and it moves the egg to the front.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from crawler.settings import *  # noqa: F403
