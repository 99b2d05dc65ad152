"""Three real sites on loopback. Each knows its pages and their text, and can be changed."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from markdown_it import MarkdownIt
from parsel import Selector

from tests.harness import ROOT, environment, free_port
from tests.services import Nginx, is_listening, wait_until

EDITS, DELETIONS, ADDITIONS = 5, 2, 2
NEW_TEXT = "This paragraph was written after the first crawl, and is long enough to be prose."


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def choose(names):
    """Pages to edit and pages to delete, spread evenly."""
    count = EDITS + DELETIONS
    chosen = sorted(names)[:: len(names) // count][:count]
    return chosen[:EDITS], chosen[EDITS:]


class PythonDocs:
    """Debian's python3.11-doc. Its pages are those that `wget -r` finds."""

    settings = ()
    furniture = ("Previous topic", "Report a Bug", "Please donate.")

    @contextmanager
    def served(self, folder):
        self.root = folder / "html"
        shutil.copytree("/usr/share/doc/python3.11/html", self.root, ignore_dangling_symlinks=True)
        with Nginx(self.root) as nginx:
            self.url = nginx.url
            wget = ["wget", "-q", "-r", "-nH", "-l", "inf", "-P", folder / "wget", self.url]
            subprocess.run(wget, env=environment())
            found = (path.relative_to(folder / "wget") for path in folder.glob("wget/**/*.html"))
            self.names = {path.as_posix() for path in found}
            yield

    def pages(self):
        """Each page's path, and pieces of text that its Markdown must hold."""
        return {
            "/" if name == "index.html" else f"/{name}": self._code(name) for name in self.names
        }

    def _code(self, name):
        blocks = Selector((self.root / name).read_text()).css(".highlight pre")
        return [block.xpath("string()").get() for block in blocks]

    def change(self):
        edited, deleted = choose([name for name in self.names if name.startswith("library/")])
        added = [f"library/new-{number}.html" for number in range(ADDITIONS)]
        links = "".join(f'<a href="/{name}">more</a> ' for name in added)
        for name in self.names:
            text = (self.root / name).read_text().replace("Please donate.", "Please give.")
            if name in edited:
                text = text.replace("</h1>", f"</h1><p>{NEW_TEXT} {links}</p>", 1)
            (self.root / name).write_text(text)
        for name in added:
            (self.root / name).write_text(f"<title>{name}</title><p>{name}: {NEW_TEXT}</p>")
        for name in deleted:
            (self.root / name).unlink()
        return [{f"/{name}" for name in names} for names in (edited, deleted, added)]


class MkDocs:
    """This project's docs/, built by MkDocs. Its /sitemap.xml is named by no robots.txt."""

    settings = ()
    furniture = ("Documentation built with", "Keyboard Shortcuts")

    @contextmanager
    def served(self, folder):
        self.folder, self.docs = folder, folder / "docs"
        shutil.copytree(ROOT / "docs", self.docs)
        (self.docs / "index.md").write_text("# The manual\n\nChoose a page from the menu.\n")
        with Nginx(folder / "site") as nginx:
            self.url = nginx.url
            (folder / "mkdocs.yml").write_text(
                f"site_name: Manual\nsite_url: {self.url}/\nmarkdown_extensions: [fenced_code]\n"
            )
            self._build()
            yield

    def _build(self):
        run(os.environ.get("MKDOCS", "mkdocs"), "build", "--quiet", cwd=self.folder)

    def pages(self):
        def code(path):
            tokens = MarkdownIt().parse(path.read_text())
            return [each.content for each in tokens if each.type == "fence" and not each.level]

        return {
            f"/{path.stem}/".replace("/index/", "/"): code(path) for path in self.docs.glob("*.md")
        }

    def change(self):
        edited, deleted = choose(
            [path.stem for path in self.docs.glob("*.md") if path.stem != "index"]
        )
        added = [f"new-{number}" for number in range(ADDITIONS)]
        for name in edited + added:
            with (self.docs / f"{name}.md").open("a") as file:
                file.write(f"\n## More on {name}\n\n{NEW_TEXT}\n")
        for name in deleted:
            (self.docs / f"{name}.md").unlink()
        self._build()
        return [{f"/{name}/" for name in names} for names in (edited, deleted, added)]


WP_CONFIG = """<?php
define('DB_NAME', 'blog'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket}'); define('WP_HOME', '{url}'); define('WP_SITEURL', '{url}');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
WP_INSTALL = """
define('WP_INSTALLING', true); function wp_new_blog_notification() {}
require 'wp-load.php'; require 'wp-admin/includes/upgrade.php';
wp_install('Kitchen notes', 'admin', 'admin@blog.example', true);
update_option('permalink_structure', '/%year%/%postname%/'); update_option('rewrite_rules', '');
wp_delete_post(1, true); wp_delete_post(2, true);
"""
WP_SAVE = """
require 'wp-load.php';
foreach (json_decode(fgets(STDIN), true) as $name => $post) {
    $id = get_page_by_path($name, OBJECT, 'post')->ID ?? 0;
    $post ? wp_insert_post(wp_slash(['ID' => $id] + $post)) : wp_delete_post($id, true);
}
"""
WP_ROUTER = """<?php
if (is_file(__DIR__ . parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH))) return false;
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
require __DIR__ . '/index.php';
"""


class WordPress:
    """Debian's WordPress and its default theme, with 30 made-up posts."""

    # It sends no validator, and its sitemap has no dates.
    settings = (("DELTAFETCH_MAX_AGE", 0),)
    furniture = ("Proudly powered by", "Leave a Reply")

    @contextmanager
    def served(self, folder):
        self.root, socket, port = folder / "www", folder / "db.sock", free_port()
        self.url = f"http://127.0.0.1:{port}"
        run("cp", "-rL", "/usr/share/wordpress", self.root)
        run("cp", "-rL", "/var/lib/wordpress/wp-content/themes", self.root / "wp-content")
        (self.root / "wp-config.php").write_text(WP_CONFIG.format(socket=socket, url=self.url))
        (self.root / "router.php").write_text(WP_ROUTER)
        own = ("--no-defaults", f"--datadir={folder}/db", f"--user={folder.owner()}")
        run("mariadb-install-db", *own, "--auth-root-authentication-method=normal")
        with running("mariadbd", *own, f"--socket={socket}", "--skip-networking"):
            wait_until(socket.exists)
            run(
                "mariadb", "--no-defaults", "-S", socket, "-u", "root", "-e", "CREATE DATABASE blog"
            )
            self._php(WP_INSTALL)
            self.posts = [f"soup-{number}" for number in range(30)]
            self._save({name: self._post(name) for name in self.posts})
            with running(
                "php", "-S", f"127.0.0.1:{port}", "-t", self.root, self.root / "router.php"
            ):
                wait_until(lambda: is_listening(port))
                yield

    def _php(self, code, **options):
        host = "$_SERVER['HTTP_HOST'] = $_SERVER['SERVER_NAME'] = '127.0.0.1';"
        run("php", "-r", host + code, cwd=self.root, **options)

    def _save(self, posts):
        self._php(WP_SAVE, input=json.dumps(posts))

    def _text(self, name):
        prose = f"Simmer {name} gently, taste it, and add salt a little at a time until it sings."
        return [" ".join([prose] * 5), f"serve({name})\n    with bread"]

    def _post(self, name, more=""):
        prose, code = self._text(name)
        number = int(re.sub(r"\D", "", name))
        return {
            "post_name": name,
            "post_title": name.title(),
            "post_content": f"<p>{prose}</p><pre><code>{code}</code></pre>{more}",
            "post_date": f"2024-{number // 28 + 1:02}-{number % 28 + 1:02} 12:00:00",
            "post_status": "publish",
            "post_author": 1,
            "tags_input": [f"tag-{number % 3}"],
        }

    def pages(self):
        return {f"/2024/{name}/": self._text(name) for name in self.posts}

    def change(self):
        edited, deleted = choose(self.posts)
        added = [f"stew-{40 + number}" for number in range(ADDITIONS)]
        self._save(
            {name: self._post(name, f"<p>{NEW_TEXT}</p>") for name in edited + added}
            | dict.fromkeys(deleted)
        )
        return [{f"/2024/{name}/" for name in names} for names in (edited, deleted, added)]


SITES = {"python": PythonDocs, "mkdocs": MkDocs, "wordpress": WordPress}
