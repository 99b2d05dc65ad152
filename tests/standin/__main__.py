"""Serve the stand-in GitHub until interrupted: `python -m tests.standin`."""

import argparse
import contextlib
import threading

from tests.standin import SHARED, GitHub, worlds


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.standin", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--world", choices=["demo", "shared"], default="demo")
    options = parser.parse_args()
    github = GitHub(port=options.port, made_up=options.world == "shared")
    if options.world == "demo":
        worlds.demo(github)
    elif SHARED.is_dir():
        github.add_shared(pages=True)
    else:
        parser.error(f"--world shared needs the folder {SHARED}")
    try:
        github.start()
    except (OSError, OverflowError) as error:
        parser.error(f"can't listen on port {options.port}: {error}")
    with github, contextlib.suppress(KeyboardInterrupt):
        print(github.url)
        print(f"GITHUB_API_URL={github.api_url} GITHUB_TOKEN={github.token}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
