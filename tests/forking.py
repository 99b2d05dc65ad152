"""Runs commands in forks of a process that has imported Scrapy, which saves a second at each.

A fork has its own folder, environment, signals and exit, and imports all of `crawler` itself.
"""

import atexit
import gc
import json
import os
import runpy
import select
import signal
import subprocess
import sys
import time
from importlib import import_module

PRELOADED = [
    "scrapy.cmdline",
    "scrapy.commands.crawl",
    "scrapy.commands.genspider",
    "scrapy.commands.parse",
    "scrapy.commands.shell",
    "scrapy.core.downloader.handlers.http11",
    "scrapy.core.engine",
    "scrapy.extensions.feedexport",
    "scrapy.linkextractors",
    "scrapy.spiders",
    "rich.console",
    "rich.table",
    "uvloop",
]


class ForkServer:
    """Runs one command at a time. Its own start is put off until the first."""

    def __init__(self):
        self._server = None

    def run(self, words, folder, env, out, err, timeout):
        """Returns the exit code, or raises TimeoutExpired."""
        if not self._server:
            self._server = subprocess.Popen(
                [sys.executable, "-P", __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=env,
            )
            atexit.register(self._server.communicate)
        order = [words, str(folder), env, str(out), str(err)]
        self._server.stdin.write(json.dumps(order).encode() + b"\n")
        pid = int(self._server.stdout.readline())
        has_ended = False
        try:
            has_ended = bool(select.select([self._server.stdout], [], [], timeout)[0])
        finally:
            if not has_ended:
                os.kill(pid, signal.SIGKILL)
            code = int(self._server.stdout.readline())
        if not has_ended:
            raise subprocess.TimeoutExpired(words, timeout)
        return code


def become_command(words, folder, env, out, err):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.path.insert(0, folder)
    sys.argv[1:] = words
    del sys.modules["scrapy.cmdline"]
    runpy.run_module("scrapy.cmdline", run_name="__main__", alter_sys=True)


def serve():
    for module in PRELOADED:
        import_module(module)
    gc.freeze()
    for line in sys.stdin:
        pid = os.fork()
        if not pid:
            become_command(*json.loads(line))
            return
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
