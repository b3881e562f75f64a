"""kci's client of the Kubernetes API, before answers that a real server does not give on demand."""

import base64
import http.server
import json
import ssl
import subprocess
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest


def page(device, **metadata):
    spec = {"driver": "example.test", "nodeName": "node01", "pool": {"name": device, "generation": 1}, "devices": [{"name": device}]}
    return 200, {}, {"metadata": metadata, "items": [{"spec": spec}]}


def listed(kci):
    return [row["name"] for row in kci.report("devices")["devices"]]


@pytest.fixture
def slices(kci_with_image):
    """Takes the `answers` to give to the requests for slices, and notes the time and query of each in `asked`."""
    kci = kci_with_image
    kci.pretend_cluster()
    record, key, certificate = kci.record(), kci.root / "key.pem", kci.root / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate, "-subj", "/CN=stand-in",
                    "-addext", f"subjectAltName=DNS:kci-{record['id']}"], check=True, capture_output=True)
    key_data, certificate_data = (base64.b64encode(file.read_bytes()).decode() for file in (key, certificate))
    kci.write(kci.folder() / "secrets/admin.conf", json.dumps({
        "clusters": [{"cluster": {"certificate-authority-data": certificate_data}}],
        "users": [{"user": {"client-certificate-data": certificate_data, "client-key-data": key_data}}]}))

    class Api(http.server.BaseHTTPRequestHandler):
        answers, asked = [], []

        def do_GET(self):
            status, headers, body = 200, {}, {"items": []}
            if "resourceslices" in self.path:
                self.asked.append((time.monotonic(), parse_qs(urlsplit(self.path).query)))
                status, headers, body = self.answers.pop(0)
            content = json.dumps(body).encode()
            self.send_response(status)
            for header in {**headers, "Content-Length": len(content)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), Api) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        record["nodes"][0]["ports"]["k8s"] = server.server_port
        kci.write(kci.folder() / "cluster.json", json.dumps(record))
        yield Api
        server.shutdown()


def test_a_list_is_read_to_its_last_page(kci, slices):
    slices.answers += [page("first", **{"continue": "a+b/c="}), page("second")]
    assert listed(kci) == ["first", "second"]
    assert [query.get("continue") for _, query in slices.asked] == [None, ["a+b/c="]]


def test_a_busy_server_is_asked_again_no_sooner_than_it_says(kci, slices):
    slices.answers += [(429, {"Retry-After": 1}, {}), page("only")]
    assert listed(kci) == ["only"]
    (first, _), (second, _) = slices.asked
    assert second - first >= 1


@pytest.mark.parametrize("status, body", [(409, {"reason": "Conflict"}), (503, {}),
                                          (403, {"message": 'forbidden: User "kubernetes-admin" cannot list'})])
def test_a_passing_refusal_is_retried(kci, slices, status, body):
    slices.answers += [(status, {}, body), page("only")]
    assert listed(kci) == ["only"]


def test_a_lasting_refusal_is_reported_with_the_servers_words(kci, slices):
    slices.answers += [(403, {}, {"message": "not for you"})]
    assert "not for you" in kci.run("devices", status=1).stderr
    assert len(slices.asked) == 1
