"""An online cluster in a network of its own, with a different secret in each setting and file that can hold one."""

import base64
import json
import re
import subprocess
from types import SimpleNamespace

import pytest

from harness import host, images
from harness.addons import write_addon
from harness.cache import use_private_cache
from harness.isolation import STRANGER, answer_to, only_loopback
from harness.loopback import web_server
from harness.manifests import core, workload
from harness.registry import registry

MARK = "pl4nted"
# In base64 too, where it begins a value.
PATTERN = f"{MARK}[a-z-]*|{base64.b64encode((MARK + '-').encode()).decode()[:10]}"
OUTSIDE = "192.0.2.1"


def planted(place):
    return f"{MARK}-{place}"


def with_login(url, place):
    return url.replace("://", f"://me:{planted(place)}@")


def printing_workload(name, *words, secret):
    """Its pod prints its arguments and the Secret that it is given."""
    deployment = workload("Deployment", name, "example.test/tools:v1")
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    container["command"] = ["sh", "-c", 'echo "$@" $GIVEN; ' + container["command"][2], "-", *words]
    container["envFrom"] = [{"secretRef": {"name": secret}}]
    return deployment


def secret(name, value):
    return core("Secret", name, stringData={"GIVEN": value}) | {"metadata": {"name": name, "namespace": "kube-system"}}


def write_users_files(folder):
    host.write_files(folder / "dropins", {
        "files/etc/containerd/logins.toml": f'[auth]\n  password = "{planted("login")}"\n',
        "files/etc/bare": planted("bare-file"),
        "files/etc/secret.yaml": f"apiVersion: v1\nkind: Secret\nstringData: {{any: {planted('manifest')}}}\n",
        "boot.sh": f"#!/bin/sh\nset -x\nTOKEN={planted('script')}\n",
        "60-header.conf": json.dumps({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
                                      "staticPodURLHeader": {"X-Key": [planted("kubelet")]}}),
        "feature.yaml": json.dumps({"scheduler": {"patch": {"spec": {"containers": [
            {"name": "kube-scheduler", "env": [{"name": "ANY", "value": planted("patch")}]}]}}}})})
    write_addon(folder / "addon", secret("addon", planted("addon")), printing_workload("addon", secret="addon"),
                manifests=[{"url": "https://example.test/extra.yaml"}])
    host.write_files(folder, {
        "chart/Chart.yaml": "{apiVersion: v2, name: lab, version: 1.0.0}",
        "chart/templates/slice.yaml": """{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: lab}, spec: {
            driver: lab.example.test, allNodes: true, pool: {name: lab, generation: 1, resourceSliceCount: 1}, devices: [{name: one}] } }""",
        "chart/templates/secret.yaml": json.dumps(secret("chart", "{{ .Values.given }}")),
        "chart/templates/pod.yaml": json.dumps(printing_workload("chart", "{{ .Values.word }}", "{{ .Values.password }}", secret="chart")),
        "values.yaml": f"given: {planted('values')}\npassword: {planted('named-value')}\n"})


def leaks_in(text):
    return sorted(set(re.findall(PATTERN, text)))


def leaks_below(path):
    """By file. Compressed files are searched as what they hold."""
    files = [file for file in [path, *path.rglob("*")] if file.is_file()]
    assert files, f"{path} holds nothing"
    search = 'zstd -dcf "$1" | LC_ALL=C grep -aoE "$2" | sort -u'
    found = {file: subprocess.run(["bash", "-c", search, "-", file, PATTERN], capture_output=True, text=True).stdout for file in files}
    return {str(file): leaks.split() for file, leaks in found.items() if leaks} | ({"names": leaks} if (leaks := leaks_in(str(files))) else {})


@pytest.fixture(scope="module")
def lab(new_cluster):
    host.require_program("helm")
    cluster = new_cluster()
    tools = next(use_private_cache(cluster).glob("images/driver-*/tools.tar"))
    image = images.write_oci_archive(cluster.scratch / "tools.tar", "tools", [tools], {})
    write_users_files(cluster.scratch)
    with (only_loopback(), web_server({}) as proxy, web_server({"extra.yaml": json.dumps(core("ConfigMap", "extra"))}) as mirror,
          web_server({"/": "named"}) as named, registry({"example.test/tools:v1": image}) as store, cluster):
        [display] = host.free_ports()
        cluster.environment.update(
            KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_BINARY_SOURCE=cluster.report("plan")["binarySource"],
            KUBEVIRTCI_HOST_PORTS=named.url.rpartition(":")[2], ARTIFACTS=str(cluster.scratch / "artifacts"),
            KUBEVIRTCI_PROXY=with_login(proxy.url, "proxy"), KUBEVIRTCI_MIRROR=with_login(mirror.url, "mirror"),
            KUBEVIRTCI_IMAGE_MIRROR=with_login(store.url, "image-mirror"), KUBEVIRTCI_DEBIAN_MIRROR=with_login(mirror.url, "debian"),
            KUBEVIRTCI_DROPINS="dropins", KUBEVIRTCI_ADDONS="./addon", KUBEVIRTCI_DRA_DRIVER="./chart",
            KUBEVIRTCI_DRA_DRIVER_VALUES="values.yaml", KUBEVIRTCI_DRA_DRIVER_SET=f"word={planted('set')}",
            KUBEVIRT_PROVIDER_EXTRA_ARGS=f"--vnc-port {display} --kernel-args lab.token={planted('kernel')}")
        said = cluster.kci("up", timeout=3600).stderr
        print(said)
        yield SimpleNamespace(cluster=cluster, proxy=proxy, named=named, said=said, display=display)


@pytest.fixture(scope="module")
def shared_cluster(lab):
    return lab.cluster


def test_a_pod_reaches_only_the_named_ports_of_the_hosts_loopback(cluster, kube, make, lab):
    assert any("/ca.crt" in line for line in lab.proxy.asked)
    with web_server({"/": "private"}) as private:
        ports = [server.url.rpartition(":")[2] for server in (lab.named, private)] + [cluster.report("ports")["registry"]]
        [said] = kube.complete(make.pod("curious", "; ".join(f"wget -qO- http://10.0.2.2:{port}/ 2>&1; echo" for port in ports)))
        assert private.asked == []
    assert [line.rpartition(": ")[2] for line in said.splitlines() if line] == ["named", "Connection refused", "Connection refused"]


def test_a_pod_reaches_the_outside(kube, make):
    host.run("ip", "address", "add", f"{OUTSIDE}/32", "dev", "lo")
    with web_server({"/": "outside"}, OUTSIDE) as server:
        assert kube.complete(make.pod("client", f"wget -qO- {server.url}/")) == ["outside"]


def test_the_display_serves_only_the_owner(lab):
    assert answer_to(0, lab.display).startswith("RFB ")
    assert answer_to(STRANGER, lab.display) == "refused"


def test_no_secret_is_printed_or_published_after_a_good_run_and_a_failed_one(cluster, kube, lab):
    scratch, printed = cluster.scratch, {"up": lab.said}

    def kci(line, status=0, **variables):
        done = cluster.kci(*line.split(), status=status, variables=variables)
        printed[f"{len(printed)}: {line}"] = done.stdout + done.stderr
        return done.stdout + done.stderr

    # They have arrived where they were meant to.
    assert leaks_in(kube.logs("deployment/chart", "--namespace=kube-system")) == [planted(name) for name in ("named-value", "set", "values")]
    assert cluster.ssh("cat /etc/bare") == planted("bare-file")

    for line in ["plan", "plan -o json", "doctor", "status -o json", "list -o json", "addon list -o json", "devices", "image list", "logs out/logs",
                 f"driver reload --set word={planted('reload')}", "logs out/reloaded"]:
        kci(line, status=None if line == "doctor" else 0)
    assert leaks_in(cluster.kci("plan", "--files").stdout) == [planted(name) for name in ("bare-file", "kubelet", "patch")]
    kci("image export out/node.image")
    assert "--with-secrets" in kci("cache push ./out/pushed")
    other_project = dict.fromkeys(["KUBEVIRTCI_DROPINS", "KUBEVIRTCI_ADDONS", "KUBEVIRTCI_PROXY", "KUBEVIRT_PROVIDER_EXTRA_ARGS"], "")
    kci("cache push ./out/pushed", **other_project)
    kci("plan --output json", KUBEVIRT_PROVIDER_EXTRA_ARGS=f"--qemu-args '-object secret,id=s,data={planted('qemu')}' "
                                                           f"--dra-driver-set word={planted('extra')}")

    assert "KUBEVIRTCI_PROXY" in kci("up", 2, KUBEVIRTCI_PROXY=with_login(lab.proxy.url, "other-proxy"))
    kci("plan", 2, KUBEVIRTCI_MIRROR=f"http://me:{planted('bad')} /x@mirror.test")
    kci("plan", 2, KUBEVIRTCI_CACHE_FROM=f"me:{planted('cache')}@registry.test/ci")
    kci("plan", 2, KUBEVIRTCI_DRA_DRIVER=with_login("oci://registry.test/chart", "chart"))
    host.write_files(scratch / "addon", {"addon.yaml": json.dumps({"version": 1, "manifests": [{"url": with_login("https://a.test/b", "url")}]})})
    assert "404" in kci("addon fetch", 1)
    cluster.down()

    host.write_files(scratch / "dropins", {"boot.sh": f"#!/bin/sh\nset -x\nTOKEN={planted('script')}\nexit 1\n"})
    settings = {name: cluster.environment[name] for name in ("KUBEVIRTCI_DRA", "KUBEVIRTCI_DROPINS", "KUBEVIRTCI_DRA_DRIVER",
                                                             "KUBEVIRTCI_DRA_DRIVER_SET", "KUBEVIRT_PROVIDER_EXTRA_ARGS")}
    host.write_files(scratch, {"lanes.yaml": json.dumps({"lanes": [
        {"name": "fails", "command": "env", "settings": settings, "env": {"API_TOKEN": planted("lane")}}]})})
    kci("lane list lanes.yaml -o json")
    kci("lane export lanes.yaml --format job")
    kci("lane run lanes.yaml", 125)
    assert "+ TOKEN=" in (scratch / "artifacts/fails/kci-k8s-1.34/node01/journal.log").read_text()

    found = {line: leaks for line, text in printed.items() if (leaks := leaks_in(text))}
    for folder in (scratch / "out", scratch / "artifacts", cluster.state / "logs"):
        found |= leaks_below(folder)
    assert found == {}
