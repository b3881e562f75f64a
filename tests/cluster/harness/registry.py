"""A read-only container registry on 127.0.0.1."""

import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def digest_of(archive):
    with tarfile.open(archive) as files:
        return json.load(files.extractfile("index.json"))["manifests"][0]["digest"]


def _member(archive, digest):
    with tarfile.open(archive) as files:
        name = "blobs/" + digest.replace(":", "/")
        return files.extractfile(name).read() if name in files.getnames() else None


def _answer(images, path):
    for name, archive in images.items():
        repository, tag = name.rsplit(":", 1)
        if path == f"/v2/{repository}/manifests/{tag}":
            return _member(archive, digest_of(archive))
        if path.startswith((f"/v2/{repository}/manifests/sha256:", f"/v2/{repository}/blobs/")):
            if content := _member(archive, path.rpartition("/")[2]):
                return content
    return b"{}" if path == "/v2/" else None


@contextmanager
def registry(images):
    """Serves OCI archives by `REPOSITORY:TAG` and by digest, and records what was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            content = _answer(images, self.path)
            body = content or json.dumps({"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}).encode()
            self.send_response(200 if content else 404)
            self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json" if content else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self):
            # A client tries TLS first, and a line-based parser could wait for ever on its greeting.
            if self.rfile.peek(1)[:1] != b"\x16":
                super().handle()
            else:
                self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", asked=asked)
        finally:
            server.shutdown()
