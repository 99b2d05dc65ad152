"""For scrapyd-deploy, which runs this file. The project is described in pyproject.toml."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup
from setuptools.command.bdist_egg import bdist_egg


class ScrapydEgg(bdist_egg):
    """An egg that names its settings module, as scrapyd requires."""

    def run(self):
        self.distribution.py_modules = ["scrapyd_settings"]
        self.distribution.entry_points["scrapy"] = ["settings = scrapyd_settings"]
        super().run()


if "bdist_egg" in sys.argv:
    # Built in a folder that then goes, so that deploying leaves nothing behind. The path must
    # be relative, or setuptools leaves the metadata out of the egg.
    with TemporaryDirectory(prefix="egg-", dir=".") as scratch:
        folder = Path(scratch).name
        setup(
            cmdclass={"bdist_egg": ScrapydEgg},
            options={"build": {"build_base": f"{folder}/build"}, "egg_info": {"egg_base": folder}},
        )
else:
    setup()
