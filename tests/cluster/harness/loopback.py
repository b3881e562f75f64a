"""A web server on 127.0.0.1, to stand in for a mirror or a proxy, and a client for forwarded ports."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def page_at(port, path="/"):
    """The body, or None while nothing answers."""
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read().decode().strip()
    except OSError:
        return None


@contextmanager
def web_server(pages, address="127.0.0.1"):
    """Serves `pages` by the end of their path, refuses all else, and records what was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = next((text.encode() for name, text in pages.items() if self.path.endswith(name)), None)
            if body is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            asked.append(self.requestline)

    with ThreadingHTTPServer((address, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://{address}:{server.server_port}", asked=asked)
        finally:
            server.shutdown()
