"""Audit each of a list's last commits offline, as if it were a pull request.

python -m tests.benchmarks.audit_replay CLONE... [--commits N]
"""

import argparse
import subprocess
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.audit.accepted import Accepted
from crawler.audit.run import Auditor, Options
from crawler.storage import Storage


def git(folder, *words):
    command = ["git", "-C", str(folder), *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def replay(clone, folder, commits):
    """Yields each commit that changed the README, with its report."""
    git(folder, "clone", "--shared", "--no-checkout", str(clone.resolve()), ".")
    names = git(folder, "ls-tree", "--name-only", "HEAD").splitlines()
    readme = next(name for name in names if name.lower() == "readme.md")
    log = ["log", "--first-parent", "--diff-filter=AM", "--no-patch", "--format=%H", f"-{commits}"]
    for commit in git(folder, *log, "--min-parents=1", "--", readme).split():
        git(folder, "checkout", "--force", "--detach", commit)
        options = Options(offline=True, changed_since=f"{commit}^")
        auditor = Auditor(None, Storage(folder / "data"), (), Accepted(folder), options)
        yield commit, auditor.files([folder / readme])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--commits", type=int, default=100)
    options = parser.parse_args()
    for clone in options.clones:
        started = time.process_time()
        totals = Counter()
        with TemporaryDirectory() as folder:
            for commit, report in replay(clone, Path(folder), options.commits):
                totals.update(commits=1, links=report.count, findings=len(report.findings))
                for finding in report.findings:
                    detail = finding.detail.replace(f"{folder}/", "")
                    print(commit[:8], finding.link.line, finding.kind, finding.link.url, detail)
        seconds = (time.process_time() - started) / totals["commits"]
        print(f"{clone}: {dict(totals)}, {seconds:.2f} CPU seconds a commit", flush=True)


if __name__ == "__main__":
    main()
