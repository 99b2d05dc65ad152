"""A shop that shows its products only after a login, and pages through them by POST."""

import secrets
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from tests.standin.server import Reply, Server

USER, PASSWORD = "ann", "open sesame"
CATEGORIES = ("books", "games", "tools", "café")
PAGE_SIZE = 10


class Shop(Server):
    def __init__(self, products, delay=0.0, needs_session=True):
        super().__init__()
        self.products, self.delay = products, delay
        self.needs_session = needs_session
        self.logins = self.turned_away = 0
        self._form_tokens, self._sessions = {}, set()

    def items(self):
        """What a spider should find, by id. Only the listing tells a product's place."""
        return {
            number: {"id": number, "category": category, "page": place // PAGE_SIZE + 1}
            | _facts(number)
            for category in CATEGORIES
            for place, number in enumerate(self._numbers(category))
        }

    def answer(self, visit):
        cookie = SimpleCookie(visit.headers.get("Cookie", "")).get("session")
        session, form = cookie and cookie.value, dict(parse_qsl(visit.body.decode()))
        if visit.path == "/robots.txt":
            return Reply("User-agent: *\nAllow: /\n", content_type="text/plain")
        if visit.path == "/login":
            return self._log_in(session, form) if visit.method == "POST" else self._login_form()
        if self.needs_session and session not in self._sessions:
            self.turned_away += 1
            return Reply.redirect("/login", 302)
        if visit.path == "/account":
            return "".join(f'<option value="{name}">{name}</option>' for name in CATEGORIES)
        if visit.path == "/products" and visit.method == "POST":
            return self._listing(form["category"], int(form["page"]))
        if visit.path.startswith("/product/"):
            facts = _facts(int(visit.path.removeprefix("/product/")))
            page = '<h1>{name}</h1><b class="price">{price}</b><p>{description}</p>'
            return Reply(page.format(**facts), delay=self.delay)
        return super().answer(visit)

    def _login_form(self):
        session, token = secrets.token_hex(8), secrets.token_hex(8)
        self._form_tokens[session] = token
        form = (
            f'<form method="post" action="/login"><input type="hidden" name="csrf" value="{token}">'
            '<input name="user"><input type="password" name="password"></form>'
        )
        return Reply(form, headers=_set_session(session))

    def _log_in(self, session, form):
        """The form's token must match its cookie. A login then changes the cookie."""
        expected = {"csrf": self._form_tokens.get(session), "user": USER, "password": PASSWORD}
        if form != expected:
            self.turned_away += 1
            return Reply("Wrong token or password", status=403)
        self.logins += 1
        self._sessions.add(session := secrets.token_hex(8))
        return Reply(status=303, headers={"Location": "/account"} | _set_session(session))

    def _listing(self, category, page):
        rest = self._numbers(category)[(page - 1) * PAGE_SIZE :]
        links = [f'<a class="product" href="/product/{n}">{n}</a>' for n in rest[:PAGE_SIZE]]
        more = f'<button name="page" value="{page + 1}">More</button>' if rest[PAGE_SIZE:] else ""
        return Reply("".join(links) + more, delay=self.delay)

    def _numbers(self, category):
        return range(CATEGORIES.index(category), self.products, len(CATEGORIES))


def _facts(number):
    # Some descriptions are longer than a file's buffer, so that a kill can tear their line.
    description = "Well made, “and” cheap. " * (500 if number % 10 == 0 else 5)
    return {"name": f"Product {number}", "price": f"{number}.99", "description": description}


def _set_session(session):
    return {"Set-Cookie": f"session={session}; Path=/; HttpOnly"}
