"""Starts a command sooner."""

import gc
from importlib import import_module


def import_for_good(*modules: str) -> None:
    """Import these, and hide all that exists by now from the garbage collector.

    Importing makes no garbage, and looking for some takes a sixth of its time. Call this before
    users' code loads: what is hidden is never finalized, so their open files would go unflushed.
    """
    gc.disable()
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
