from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

from tests.standin import html

OK = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
HEADS = {
    "/space-in-name": OK + "X Powered By: PHP\r\n",
    "/space-before-colon": OK + "Content-Type : text/html\r\n",
    "/no-length": OK + "Content-Length: unknown\r\n",
    "/identity": OK + "Transfer-Encoding: identity\r\n",
    "/chunked-twice": OK + "Transfer-Encoding: chunked, chunked\r\n",
    "/blank-line-first": "\r\n" + OK,
}


class Handler(StreamRequestHandler):
    """The stand-in server would refuse to send these."""

    def handle(self):
        path = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        head, body = HEADS.get(path, OK), html(*HEADS, title=path)
        if "chunked" in head:
            body = f"{len(body):x}\r\n{body}\r\n0\r\n\r\n"
        self.wfile.write(f"{head}\r\n{body}".encode())


def test_a_malformed_header_does_not_cost_the_page(project):
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        project.crawl_site(f"http://127.0.0.1:{server.server_address[1]}/", RETRY_ENABLED=False)
        server.shutdown()
    assert {page["title"] for page in project.export("pages")} == {"/", *HEADS}
