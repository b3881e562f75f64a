"""Made-up releases of Kubernetes and its companions, on a mirror that can be told to misbehave."""

import hashlib
import http.server
import re

import yaml
from sandbox import CHECKOUT, STAND_INS, tar_of, wait_until

COMPANIONS = {
    "coredns": "/github.com/coredns/coredns/releases/download/v{0}/coredns_{0}_linux_amd64.tgz",
    "crictl": "/github.com/kubernetes-sigs/cri-tools/releases/download/v{0}/crictl-v{0}-linux-amd64.tar.gz",
    "etcd": "/github.com/etcd-io/etcd/releases/download/v{0}/etcd-v{0}-linux-amd64.tar.gz",
}
RUNTIMES = {
    "containerd": "/github.com/containerd/containerd/releases/download/v{0}/containerd-static-{0}-linux-amd64.tar.gz",
    "cri-o": "/storage.googleapis.com/cri-o/artifacts/cri-o.amd64.v{0}.tar.gz",
}
CNI_RELEASE = "/github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-amd64-v1.9.1.tgz"
CNI_PLUGINS = "bandwidth bridge dhcp dummy firewall host-device host-local ipvlan loopback macvlan portmap ptp sbr static tap tuning vlan vrf".split()


def runtime_programs(runtime, cri_minor):
    """The daemon ends as a Go program does, with its list of modules."""
    daemon, *others = {"containerd": ["containerd", "containerd-shim-runc-v2", "ctr"], "cri-o": ["crio", "pinns"]}[runtime]
    return {daemon: f"\0dep\tk8s.io/cri-api\tv0.{cri_minor}.1\t\n".encode()} | {name: name.encode() for name in others}


def runtime_archive(runtime, cri_minor):
    programs = runtime_programs(runtime, cri_minor)
    if runtime == "containerd":
        return tar_of({f"bin/{name}": content for name, content in programs.items()}, "w:gz")
    namesakes = {"cri-o/etc/crio": b"settings", "cri-o/completions/bash/crio": b"completion"}
    return tar_of(namesakes | {f"cri-o/bin/{name}": content for name, content in (programs | {"crictl": b"CRI-O's"}).items()}, "w:gz")


def kubernetes_programs(version):
    programs = {name: name.encode() for name in "kubelet kubectl kube-apiserver kube-controller-manager".split()}
    return programs | {"kube-proxy": b"", "kube-scheduler": (STAND_INS / "kube-scheduler").read_bytes(),
                       "kubeadm": f'#!/bin/sh\nif [ "$1" = version ]; then echo v{version}; fi\n'.encode()}


def official_files(provider="k8s-1.34", cri_minor=37):
    """By the paths of the real ones."""
    facts = yaml.safe_load((CHECKOUT / "providers" / provider / "provider.yaml").read_text())
    folder = f"/dl.k8s.io/release/v{facts['kubernetes']}/bin/linux/amd64"
    files = {f"{folder}/{name}": content for name, content in kubernetes_programs(facts["kubernetes"]).items()}
    for name, version in facts["sources"]["official"].items():
        files[COMPANIONS[name].format(version)] = tar_of({f"release/{name}": name.encode()}, "w:gz")
    for name, version in facts["runtimes"].items():
        files[RUNTIMES[name].format(version)] = runtime_archive(name, cri_minor)
    files[CNI_RELEASE] = tar_of({f"./{name}": b"official" for name in CNI_PLUGINS}, "w:gz")
    for path, content in list(files.items()):
        digest = hashlib.sha256(content).hexdigest()
        folder, _, name = path.rpartition("/")
        if "/etcd-io/" in path:
            files[f"{folder}/SHA256SUMS"] = f"{'0' * 64}  other.zip\n{digest}  {name}\n".encode()
        elif "/containerd/" in path or "/cri-o/" in path:
            files[f"{path}.sha256sum"] = f"{digest}  {name}\n".encode()
        else:
            files[f"{path}.sha256"] = digest.encode()
    return files


class Mirror(http.server.HTTPServer):
    """`mishaps[path]` lists what the next requests for a path meet: a status, or "cut" for half of the answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answers)
        self.files, self.mishaps, self.requests = official_files(), {}, []
        self.takes_ranges, self.retry_after, self.logins = True, "1", set()
        self.claimed_lengths = {}

    def path_of(self, ending):
        (path,) = (path for path in self.files if path.endswith(ending))
        return path

    def replace(self, ending, content):
        path = self.path_of(ending)
        self.files |= {path: content, f"{path}.sha256": hashlib.sha256(content).hexdigest().encode()}

    def offsets_asked(self, path):
        return [offset for asked, offset in self.requests if asked == path]


class Answers(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        offset = int(re.sub(r"\D", "", self.headers.get("Range", "0")))
        mirror.requests.append((self.path, offset))
        mirror.logins.add(self.headers.get("Authorization"))
        mishap = (mirror.mishaps.get(self.path) or [None]).pop(0)
        status, body = (200, mirror.files[self.path]) if self.path in mirror.files else (404, b"not found")
        whole = len(body)
        if isinstance(mishap, int):
            status, body = mishap, b"an error page"
        elif offset and mirror.takes_ranges:
            status, body = (206, body[offset:]) if offset < whole else (416, b"no such range")
        self.send_response(status)
        self.send_header("Content-Length", mirror.claimed_lengths.get(self.path, len(body)))
        if status == 206:
            self.send_header("Content-Range", f"bytes {offset}-{whole - 1}/{whole}")
        if status > 400:
            self.send_header("Retry-After", mirror.retry_after)
        self.end_headers()
        self.wfile.write(body[:len(body) // 2] if mishap == "cut" else body)


def stalled_build(kci, **variables):
    """An `image build` that has fetched its programs, and waits for the stand-in of mmdebstrap."""
    build = kci.start("image", "build", **variables)
    wait_until(lambda: any(kci.root.glob("cache/images/base-*/root.tar")) or build.poll() is not None)
    assert build.poll() is None, build.stderr.read()
    return build


def fetched(kci, **variables):
    """The programs that a build has gathered, and what it said."""
    build = stalled_build(kci, **variables)
    programs = {file.name: file.read_bytes() for file in kci.root.glob("cache/images/k8s-*/bin/*") if file.is_file()}
    build.terminate()
    return programs, kci.finish(build, 143).stderr


def failure(kci, **variables):
    return kci.run("image", "build", status=1, **variables).stderr


def write_programs(kci, folder, programs):
    for name, content in programs.items():
        kci.write(f"{folder}/{name}", content).chmod(0o755)
    return kci.root / folder
