"""Real PostgreSQL, PgBouncer, S3 and nginx servers, on free loopback ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

from tests.harness import ROOT, free_port

PASSWORD = "s3cret-of-the-test-database"
# PostgreSQL and PgBouncer refuse to run as root.
UNPRIVILEGED = "nobody" if os.geteuid() == 0 else None
WEED_FLAGS = [
    *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-master.telemetry=false"),
    *("-master.volumeSizeLimitMB=64", "-volume.max=30"),
]
NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
http {{
    include /etc/nginx/mime.types; sendfile on; gzip_static on; keepalive_requests 100000;
    log_format served '$status $request_uri $sent_http_content_encoding';
    access_log access.log served;
    server {{ listen 127.0.0.1:{port}; root {root}; }}
}}
"""


class Missing(Exception):
    """The server's program is not installed."""


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class PostgresServer:
    def __init__(self):
        initdb = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        if not initdb:
            raise Missing("PostgreSQL's initdb is not installed")
        self._bin, self.port, self._numbers = Path(initdb).parent, free_port(), count()
        self._folder = Path(tempfile.mkdtemp(prefix="crawler-postgres-"))

    def _run(self, program, *args):
        subprocess.run(
            [self._bin / program, "-D", self._folder / "db", *args],
            user=UNPRIVILEGED,
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        if UNPRIVILEGED:
            shutil.chown(self._folder, UNPRIVILEGED)
        self._run(
            *("initdb", "-U", "crawler", "-A", "password", "--pwfile=password"),
            *("-E", "UTF8", "--no-locale", "--no-sync"),
        )
        self.start()
        return self

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "-w", "-o", options, "-l", "log", "start")

    def stop(self):
        """With no warning to its clients, as in a crash."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def __exit__(self, *_):
        if (self._folder / "db/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        import psycopg

        server = f"postgresql://crawler:{PASSWORD}@127.0.0.1:{self.port}"
        name = f"crawl{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class PgBouncer:
    """In transaction mode, in front of a PostgresServer. It resets no session between clients."""

    def __init__(self, postgres, pool_size=20):
        self._program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        if not self._program:
            raise Missing("pgbouncer is not installed")
        self._postgres, self._pool_size, self.port = postgres, pool_size, free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="crawler-pgbouncer-"))
        (self._folder / "users").write_text(f'"crawler" "{PASSWORD}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\n"
            f"default_pool_size = {self._pool_size}\nserver_round_robin = 1\n"
        )
        if UNPRIVILEGED:
            shutil.chown(self._folder, UNPRIVILEGED)
        command = [self._program, "--quiet", "pgbouncer.ini"]
        self._process = subprocess.Popen(command, cwd=self._folder, user=UNPRIVILEGED)
        wait_until(lambda: is_listening(self.port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")


class Nginx:
    """Serves the files under `root`, and sends FILE.gz for FILE to a client that accepts gzip."""

    def __init__(self, root):
        self._program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
        if not self._program:
            raise Missing("nginx is not installed")
        self.root, self._port = root, free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="crawler-nginx-"))
        (self._folder / "nginx.conf").write_text(NGINX_CONF.format(port=self._port, root=self.root))
        self._process = subprocess.Popen([self._program, "-p", self._folder, "-c", "nginx.conf"])
        wait_until(lambda: is_listening(self._port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def take_served(self):
        """Each path answered with a 200 since the last call, and whether it went gzipped."""
        log = self._folder / "access.log"
        lines = map(str.split, log.read_text().splitlines())
        log.write_text("")
        return [(path, coding == "gzip") for status, path, coding in lines if status == "200"]


class S3Server:
    """SeaweedFS."""

    def __init__(self, folder):
        self._program = shutil.which("weed") or shutil.which(ROOT / ".tools/seaweedfs/bin/weed")
        if not self._program:
            raise Missing("SeaweedFS's weed is not installed")
        self._folder, ports = folder, set()
        while len(ports) < 8:
            ports.add(free_port())
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        self._ports = dict(zip(names, ports, strict=True))
        self.settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "secret-of-the-test-bucket",
            "AWS_REGION_NAME": "us-east-1",
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [self._program, "server", "-s3", f"-dir={self._folder}", *WEED_FLAGS]
        command += [f"-{name}={port}" for name, port in self._ports.items()]
        keys = {name: value for name, value in self.settings.items() if "ACCESS" in name}
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=keys, stdout=log, stderr=log
            )
        wait_until(self._takes_objects, timeout=180)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def client(self, attempts=4):
        import boto3
        from botocore.config import Config

        return boto3.client(
            "s3",
            endpoint_url=self.settings["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.settings["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.settings["AWS_SECRET_ACCESS_KEY"],
            region_name=self.settings["AWS_REGION_NAME"],
            config=Config(retries={"total_max_attempts": attempts}, read_timeout=10, proxies={}),
        )

    def _takes_objects(self):
        from botocore.exceptions import BotoCoreError, ClientError

        assert self._process.poll() is None, (self._folder / "log").read_text()[-2000:]
        client = self.client(attempts=1)
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="pages")
            # Its first uploads can hang while it makes volumes.
            for number in range(20):
                client.put_object(Bucket="pages", Key=f"ready/{number}", Body=b"x" * 10_000)
        except (BotoCoreError, ClientError):
            return False
        return True
