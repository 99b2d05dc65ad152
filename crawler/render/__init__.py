"""Runs pages' scripts in Chromium, for `crawl site -a render=auto|always`."""
