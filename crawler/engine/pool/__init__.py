# MOVED
# ruff: noqa
