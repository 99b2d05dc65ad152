"""Git repositories for the stand-in GitHub to serve, and a way to write their history."""

import os
import subprocess
import time
from pathlib import Path

from tests.standin.server import Reply

AUTHOR = "Some Author <author@people.example>"
ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *words, stdin=b""):
    command = ["git", f"--git-dir={folder}", *words]
    ran = subprocess.run(command, input=stdin, env=ENVIRONMENT, capture_output=True, check=True)
    return ran.stdout


class GitServer:
    """Has `server` answer for each `folder`/OWNER/NAME.git, through git's own HTTP backend."""

    def __init__(self, server, folder):
        self.folder = Path(folder)
        server.intercept = self.answer

    def path(self, name):
        return self.folder / f"{name}.git"

    def link(self, name, git_dir):
        """Serve a repository that exists already."""
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).symlink_to(Path(git_dir).resolve())

    def commit(self, name, files, subject="Update", *, days_ago=0, branch="main", merge=None):
        """Write files, or delete those that are None. A new branch starts from main."""
        path = self.path(name)
        if not path.exists():
            path.mkdir(parents=True)
            git(path, "init", "--bare", "--initial-branch=main")
        branches = git(path, "branch", "--format=%(refname:short)").decode().split()
        moment = int(time.time() - days_ago * 86400)
        script = [f"commit refs/heads/{branch}", f"committer {AUTHOR} {moment} +0000"]
        script = [*map(str.encode, script), _data(subject)]
        if branches:
            script.append(f"from refs/heads/{branch if branch in branches else 'main'}^0".encode())
        if merge:
            script.append(f"merge refs/heads/{merge}^0".encode())
        for file, content in files.items():
            if content is None:
                script.append(f"D {file}".encode())
            elif isinstance(content, Path):
                script += [f"M 120000 inline {file}".encode(), _data(str(content))]
            else:
                script += [f"M 100644 inline {file}".encode(), _data(content)]
        git(path, "fast-import", "--quiet", stdin=b"\n".join(script) + b"\n")

    def answer(self, visit):
        path, _, query = visit.path.partition("?")
        if ".git/" not in path:
            return None
        request = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": visit.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": visit.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": visit.headers.get("Git-Protocol", ""),
        }
        ran = subprocess.run(
            ["git", "http-backend"],
            input=visit.body,
            env=ENVIRONMENT | request,
            capture_output=True,
            check=False,
        )
        head, _, body = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        status = int(headers.get("Status", "200")[:3])
        return Reply(body, status=status, content_type=headers.get("Content-Type"))


def _data(content):
    content = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%b" % (len(content), content)
