"""For scrapyd-deploy, which runs this file. The project is described in pyproject.toml."""

import sys
from tempfile import TemporaryDirectory

from setuptools import setup

with TemporaryDirectory() as scratch:
    # An egg is built outside the checkout, so that deploying leaves nothing behind.
    elsewhere = {"build": {"build_base": scratch}, "egg_info": {"egg_base": scratch}}
    setup(options=elsewhere if "bdist_egg" in sys.argv else {})
