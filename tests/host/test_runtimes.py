"""The nodes get the runtime that was asked for, from its makers or from a folder, and a bad one is refused before any VM."""

import json
import subprocess

import pytest
from releases import failure, fetched, official_files, runtime_programs, stalled_build, write_programs
from sandbox import CHECKOUT, export_parts

CRI_O = {"KUBEVIRTCI_NODE_RUNTIME": "cri-o"}
PROVIDERS = sorted(folder.name for folder in (CHECKOUT / "providers").iterdir())


def planned_files(kci, **variables):
    return kci.report("plan", **variables)["nodes"][0]["files"]


def test_an_unknown_runtime_is_refused(kci):
    message = kci.refusal("up", KUBEVIRTCI_NODE_RUNTIME="docker")
    assert "KUBEVIRTCI_NODE_RUNTIME" in message and "docker" in message and "cri-o" in message


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("runtime, unit, other", [("containerd", "containerd", "crio"), ("cri-o", "crio", "containerd")])
def test_every_provider_plans_with_one_runtime_alone(kci, provider, runtime, unit, other):
    for outside in ({}, {"KUBEVIRTCI_OFFLINE": "false", "KUBEVIRTCI_PROXY": "http://proxy.test"}):
        files = json.dumps(planned_files(kci, KUBEVIRT_PROVIDER=provider, KUBEVIRTCI_NODE_RUNTIME=runtime, **outside))
        assert f"unix:///run/{unit}/{unit}.sock" in files and f"for unit in {unit} kubelet" in files and other not in files
    assert f"{unit}.service.d/proxy.conf" in files and f"{unit}.service.d/emulation.conf" in files


@pytest.mark.parametrize("provider", PROVIDERS)
def test_containerd_comes_from_its_makers_from_1_35(kci, mirror, provider):
    mirror.files = official_files(provider)
    programs = fetched(kci, KUBEVIRT_PROVIDER=provider)[0]
    assert (runtime_programs("containerd", 37).items() <= programs.items()) == (provider >= "k8s-1.35")
    assert "crio" not in programs


def test_cri_o_is_taken_from_the_programs_of_its_release(kci, mirror):
    programs = fetched(kci, **CRI_O)[0]
    assert runtime_programs("cri-o", 37).items() <= programs.items()
    assert programs["crictl"] == b"crictl"


def test_cri_o_brings_crictl_where_kubernetes_has_none(kci, mirror, conda):
    assert fetched(kci, KUBEVIRTCI_BINARY_SOURCE="conda", **CRI_O)[0]["crictl"] == b"CRI-O's"


@pytest.mark.parametrize("damage", [lambda good: good + b"!", lambda good: good[:-9]], ids=["changed", "truncated"])
def test_a_damaged_release_is_named_and_the_rest_is_kept(kci, mirror, damage):
    path = mirror.path_of("cri-o.amd64.v1.34.11.tar.gz")
    good = mirror.files[path]
    mirror.files[path] = damage(good)
    assert f"{path} has the wrong checksum" in failure(kci, **CRI_O)
    mirror.files[path] = good
    mirror.requests.clear()
    assert "crio" in fetched(kci, **CRI_O)[0]
    assert {asked for asked, _ in mirror.requests} == {path, f"{path}.sha256sum"}


def test_a_missing_release_is_named_with_a_remedy(kci, mirror, conda):
    del mirror.files[mirror.path_of("cri-o.amd64.v1.34.11.tar.gz")]
    message = failure(kci, **CRI_O)
    assert "✗ Fetching cri-o 1.34.11" in message and "404" in message and "KUBEVIRTCI_NODE_RUNTIME_DIR" in message
    assert conda.read_text() == "", "conda-forge has no runtime"


def test_a_release_that_is_too_old_is_refused_before_the_base_is_built(kci, mirror):
    mirror.files = official_files("k8s-1.36", cri_minor=33)
    message = kci.refusal("up", KUBEVIRT_PROVIDER="k8s-1.36")
    assert "containerd 2.3.4 is too old for k8s-1.36" in message and "provider.yaml" in message
    assert {entry["kind"] for entry in kci.report("image", "list")} == {"download"}


@pytest.mark.parametrize("runtime, provider, oldest", [("containerd", "k8s-1.35", 33), ("containerd", "k8s-1.36", 34), ("cri-o", "k8s-1.34", 32)])
def test_a_folder_that_is_too_old_is_refused(kci, runtime, provider, oldest):
    variables = {"KUBEVIRTCI_NODE_RUNTIME": runtime, "KUBEVIRT_PROVIDER": provider, "KUBEVIRTCI_NODE_RUNTIME_DIR": kci.root / "own"}
    write_programs(kci, "own", runtime_programs(runtime, oldest - 1))
    message = kci.refusal("up", **variables)
    assert f"KUBEVIRTCI_NODE_RUNTIME_DIR={kci.root}/own is too old for {provider}" in message and f"1.{oldest} is the oldest" in message
    write_programs(kci, "own", runtime_programs(runtime, oldest))
    assert kci.report("plan", **variables)["nodeRuntime"] == runtime


def test_a_folder_of_the_other_runtime_is_refused(kci):
    message = kci.refusal("up", KUBEVIRTCI_NODE_RUNTIME_DIR=write_programs(kci, "own", runtime_programs("cri-o", 34)))
    assert "has no executable containerd" in message and "KUBEVIRTCI_NODE_RUNTIME=containerd" in message


def test_a_folder_replaces_the_download_and_its_content_names_the_image(kci, mirror):
    def image_of(content):
        own = write_programs(kci, "own", runtime_programs("cri-o", 34) | {"pinns": content})
        build = stalled_build(kci, KUBEVIRTCI_NODE_RUNTIME_DIR=own, **CRI_O)
        (pinns,) = kci.root.glob("cache/images/k8s-*/bin/pinns")
        assert pinns.read_bytes() == content
        build.terminate()
        kci.finish(build, 143)
        return pinns.parents[1].name

    assert image_of(b"first") != image_of(b"second")
    assert not any("cri-o" in path for path, _ in mirror.requests)


def test_the_crictl_in_a_folder_replaces_the_download(kci, mirror):
    own = write_programs(kci, "own", runtime_programs("cri-o", 34) | {"crictl": b"mine"})
    assert fetched(kci, KUBEVIRTCI_NODE_RUNTIME_DIR=own, **CRI_O)[0]["crictl"] == b"mine"
    assert not any("crictl" in path for path, _ in mirror.requests)


def test_a_provider_with_debians_containerd_warns_from_1_35(kci):
    def warns(provider):
        released = (CHECKOUT / "providers" / provider / "provider.yaml").read_text().partition("runtimes:")[0]
        folder = kci.write("providers/mine/provider.yaml", released).parents[1]
        return "cannot mount an image as a volume" in kci.run("plan", KUBEVIRTCI_PROVIDERS_DIR=folder, KUBEVIRT_PROVIDER="mine").stderr

    assert warns("k8s-1.35") and not warns("k8s-1.34")


@pytest.mark.parametrize("added, warns", [(b"", True), (b'"source": "official", ', False)], ids=["released", "current"])
def test_an_image_of_the_release_warns_of_its_containerd_from_1_35(kci, added, warns):
    facts = export_parts()["image.json"].replace(b"1.34", b"1.36").replace(b"{", b"{" + added, 1)
    for name, content in (export_parts() | {"image.json": facts}).items():
        kci.write(f"cache/images/k8s-1.36-imported-1.36/{name}", content)
    assert ("cannot mount an image as a volume" in kci.run("plan", KUBEVIRT_PROVIDER="k8s-1.36").stderr) == warns


def test_a_provider_that_names_no_cri_o_is_refused(kci):
    released = (CHECKOUT / "providers/k8s-1.34/provider.yaml").read_text().partition("runtimes:")[0]
    own = {"KUBEVIRTCI_PROVIDERS_DIR": kci.write("providers/mine/provider.yaml", released).parents[1], "KUBEVIRT_PROVIDER": "mine"}
    assert kci.report("plan", **own)["nodeRuntime"] == "containerd"
    assert "Add `runtimes: {cri-o: VERSION}`" in kci.refusal("up", **own, **CRI_O)


def test_an_imported_image_serves_only_its_own_runtime(kci_with_image):
    assert [kci_with_image.report("plan", **variables)["imageCached"] for variables in ({}, CRI_O)] == [True, False]


def given_files(kci, **variables):
    """What node01 gets. `plan` would mask a password in it."""
    parts = export_parts()
    facts = json.loads(parts["image.json"]) | {"runtime": variables.get("KUBEVIRTCI_NODE_RUNTIME", "containerd")}
    name = "k8s-1.34-imported-1.34" + ("-cri-o" if facts["runtime"] == "cri-o" else "")
    write_programs(kci, f"cache/images/{name}", parts | {"image.json": json.dumps(facts).encode()})
    kci.failed_up("--retain", **variables)
    return kci.record()["guest"]["control_plane"]["files"]


@pytest.mark.parametrize("given, seen", [
    ("http://localhost:3128", "http://10.0.2.2:3128"), ("http://me:secret@127.0.1.1", "http://me:secret@10.0.2.2"),
    ("http://[::1]:80", "http://[fec0::2]:80"), ("http://localhost.example.test", "http://localhost.example.test"),
    ("http://localhost:1@proxy.test", "http://localhost:1@proxy.test")])
def test_a_proxy_on_loopback_means_the_host(kci, given, seen):
    files = given_files(kci, KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_PROXY=given)
    assert f"HTTPS_PROXY={seen}\n" in files["/etc/systemd/system/containerd.service.d/proxy.conf"]


@pytest.mark.parametrize("runtime, unit", [("containerd", "containerd"), ("cri-o", "crio")])
def test_a_proxy_may_have_an_encoded_password(kci, runtime, unit):
    files = given_files(kci, KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_PROXY="http://me:p%40ss@proxy.test", KUBEVIRTCI_NODE_RUNTIME=runtime)
    assert "http://me:p%40ss@proxy.test/ca.crt" in files["/etc/kci/boot.d/pull-proxy"]
    assert "HTTPS_PROXY=http://me:p%%40ss@proxy.test\n" in files[f"/etc/systemd/system/{unit}.service.d/proxy.conf"]


def test_a_password_that_is_not_encoded_is_refused_with_the_remedy(kci):
    assert "percent-encoded" in kci.refusal("plan", KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_PROXY="http://me:pa$$@proxy.test")


@pytest.mark.parametrize("curl, status, trusted", [
    ("echo -----BEGIN CERTIFICATE-----", 0, True), ("echo '<html>400</html>'", 0, False), ("exit 52", 0, False), ("exit 7", 1, False)])
def test_a_proxy_needs_no_certificate_but_must_be_there(kci, curl, status, trusted):
    script = planned_files(kci, KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_PROXY="http://proxy.test")["/etc/kci/boot.d/pull-proxy"]
    kci.stand_in("curl", curl)
    kci.stand_in("update-ca-certificates", "echo updated")
    done = subprocess.run(["/bin/sh", "-c", script.replace("/usr/local/share/ca-certificates", ".")], cwd=kci.root,
                          env={"PATH": str(kci.root / "bin")}, capture_output=True, text=True)
    assert (done.returncode, "updated" in done.stdout, (kci.root / "pull-proxy.crt").exists()) == (status, trusted, trusted)
    assert ("KUBEVIRTCI_PROXY" in done.stderr) == bool(status)


def test_a_proxy_of_the_host_alone_gets_a_hint(kci):
    def hints(**variables):
        return "Nodes do not use https_proxy" in kci.run("plan", https_proxy="http://127.0.0.1:0", **variables).stderr

    assert hints(KUBEVIRTCI_OFFLINE="false")
    assert not hints() and not hints(KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_PROXY="http://proxy.test")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_provider_has_the_script_that_consumers_source(provider):
    assert f"KUBEVIRT_PROVIDER:-{provider}}}" in (CHECKOUT / "cluster-up/cluster" / provider / "provider.sh").read_text()
