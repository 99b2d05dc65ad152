"""Made-up content for the stand-in servers."""

from tests.standin.worlds.catalog import demo
from tests.standin.worlds.random_graph import generated
from tests.standin.worlds.wordpress import blog

__all__ = ["blog", "demo", "generated"]
