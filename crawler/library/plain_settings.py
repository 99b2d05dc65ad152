"""Settings for code that imports no Scrapy."""

from typing import Any

SWITCHES = {"1": True, "true": True, "0": False, "false": False}


class PlainSettings(dict[str, Any]):
    """A dict that can stand for `storage.Settings`."""

    def getbool(self, name: str, default: bool = False) -> bool:
        """Raises ValueError for what is no switch, as Scrapy's does."""
        spelled = str(self.get(name, default)).lower()
        if spelled not in SWITCHES:
            raise ValueError(f"{name} must be True or False.")
        return SWITCHES[spelled]
