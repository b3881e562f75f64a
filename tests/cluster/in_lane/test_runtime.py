"""What kci promises of the nodes' container runtime, whichever it is."""

import base64
import json
import tarfile

import pytest

from harness import images
from harness.host import run
from harness.manifests import ABSENT_IMAGE

UNITS = {"containerd": "containerd", "cri-o": "crio"}


@pytest.fixture
def runtime(cluster):
    return cluster.environment.get("KUBEVIRTCI_NODE_RUNTIME", "containerd")


def origins(kube, make, names):
    """What a pod of each image finds in /origin."""
    return kube.complete(*(make.pod(f"reader-{index}", "cat /origin", image=name) for index, name in enumerate(names)))


def test_the_kubelet_uses_the_chosen_runtime(kube, runtime, minor):
    name, _, version = kube.get("node", "node01")["status"]["nodeInfo"]["containerRuntimeVersion"].partition("://")
    assert name == runtime
    assert runtime == "cri-o" or minor < 35 or version.lstrip("v").startswith("2.")


def test_a_container_may_lock_all_its_memory(kube, make):
    assert kube.complete(make.pod("locker", "ulimit -l")) == ["unlimited\n"]


def test_docker_and_oci_archives_load_under_their_full_names(cluster, kube, make):
    oci = images.tools_with(cluster, "localhost/loaded/oci:v1", {"origin": b"oci"})
    saved = cluster.scratch / "saved.tar"
    images.skopeo_copy(images.tools_with(cluster, "short", {"origin": b"docker"}), f"docker-archive:{saved}:short:v1")
    run("gzip", saved)
    assert cluster.report("image", "load", oci, f"{saved}.gz") == ["localhost/loaded/oci:v1", "docker.io/library/short:v1"]
    assert origins(kube, make, ["localhost/loaded/oci:v1", "short:v1"]) == ["oci", "docker"]


def test_an_archive_without_a_name_needs_one(cluster, kube, make):
    nameless = cluster.scratch / "nameless.tar"
    images.skopeo_copy(images.tools_with(cluster, "unnamed", {"origin": b"nameless"}), f"oci-archive:{nameless}")
    with tarfile.open(nameless) as archive:
        assert "annotations" not in json.load(archive.extractfile("index.json"))["manifests"][0]
    assert "--name" in cluster.kci("image", "load", nameless, status=1).stderr
    assert cluster.report("image", "load", "--name", "localhost/named:v1", nameless) == ["localhost/named:v1"]
    assert origins(kube, make, ["localhost/named:v1"]) == ["nameless"]


def test_the_registry_serves_its_own_name_and_stands_in_for_others(cluster, kube, make):
    port = cluster.report("ports")["registry"]
    for name in ("own", "other"):
        images.skopeo_copy(images.tools_with(cluster, name, {"origin": name.encode()}), f"docker://127.0.0.1:{port}/team/{name}:v1")
    assert origins(kube, make, ["registry:5000/team/own:v1", "quay.io/team/other:v1"]) == ["own", "other"]


def test_a_pod_mounts_an_image_as_a_volume(cluster, kube, make, minor):
    if minor < 35:
        pytest.skip("it applies from Kubernetes 1.35")
    port = cluster.report("ports")["registry"]
    images.skopeo_copy(images.tools_with(cluster, "disk", {"disk/disk.img": b"a container disk"}), f"docker://127.0.0.1:{port}/disk:v1")
    mounts = [{"name": "disk", "mountPath": "/whole"}, {"name": "disk", "mountPath": "/part", "subPath": "disk"}]
    pod = make.pod("mounter", "cat /whole/disk/disk.img; echo; cat /part/disk.img", mounts=mounts,
                   volumes=[{"name": "disk", "image": {"reference": "registry:5000/disk:v1"}}])
    assert kube.complete(pod) == ["a container disk\na container disk"]


def test_crictl_finds_the_runtime(cluster):
    if not cluster.ssh("command -v crictl || true"):
        pytest.skip("no source of this image had crictl")
    assert "kube-apiserver" in cluster.ssh("crictl ps")


def test_the_logs_hold_the_runtimes_journal(cluster, runtime):
    cluster.kci("logs", "logs")
    assert f" {UNITS[runtime]}[" in (cluster.scratch / "logs/node01/journal.log").read_text()


def test_status_names_a_runtime_that_has_stopped(cluster, runtime):
    try:
        cluster.ssh(f"systemctl stop {UNITS[runtime]}")
        assert f"not running: {UNITS[runtime]}" in str(cluster.report("status", status=3))
    finally:
        cluster.ssh(f"systemctl start {UNITS[runtime]}")


def test_pulls_go_through_a_proxy_that_has_a_password_and_no_certificate(cluster, kube, make, runtime):
    # An offline node reaches no proxy on the host, so the planned files are put in the node, and so is the proxy.
    unit, proxy = UNITS[runtime], "http://me:p%40ss@192.168.66.101:3128"
    planned = cluster.report("plan", "--offline=false", "--docker-proxy", proxy)["nodes"][0]["files"]
    paths = ["/etc/kci/boot.d/pull-proxy", f"/etc/systemd/system/{unit}.service.d/proxy.conf"]
    cluster.ssh("""printf '%s\n' 'sed "/^.$/q" >>/run/proxied' 'printf "HTTP/1.0 400 No\\r\\n\\r\\n"' >/run/proxy
                   systemd-run --unit proxy socat TCP-LISTEN:3128,fork,reuseaddr 'EXEC:sh /run/proxy'""")
    try:
        for path in paths:
            cluster.ssh(f"cat >{path}", input=planned[path])
        cluster.ssh(f"sh {paths[0]}; systemctl daemon-reload; systemctl restart {unit}")
        kube.create(make.pod("puller", image=ABSENT_IMAGE))
        kube.until("the pull to reach the proxy", lambda: "CONNECT images.example.test:443" in cluster.ssh("cat /run/proxied"))
        assert base64.b64encode(b"me:p@ss").decode() in cluster.ssh("cat /run/proxied").partition("CONNECT ")[2]
    finally:
        cluster.ssh(f"rm {' '.join(paths)}; systemctl stop proxy; systemctl daemon-reload; systemctl restart {unit}")


def test_a_loaded_image_survives_a_reset(cluster, kube, make):
    # CRI-O by default wipes its images after a shutdown that was not clean.
    cluster.kci("image", "load", images.tools_with(cluster, "localhost/survivor:v1", {"origin": b"survivor"}))
    first_boot = cluster.boot_id()
    cluster.kci("ssh", "node01", "--", "sync; echo b | sudo tee /proc/sysrq-trigger", status=None, timeout=300)
    cluster.kci("start")
    assert cluster.boot_id() != first_boot
    assert origins(kube, make, ["localhost/survivor:v1"]) == ["survivor"]
