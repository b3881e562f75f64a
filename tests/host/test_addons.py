"""What happens to add-ons before a VM starts: reading their folders, and fetching their files and images."""

import hashlib
import json
import shutil
import threading

import pytest
from harness.images import write_oci_archive
from harness.registry import digest_of, registry
from releases import Mirror
from sandbox import tar_of

PATH = "/example.test/v1/all.yaml"
NO_MIRROR = {"KUBEVIRTCI_MIRROR": ""}


def manifest(image="localhost/kci/tools:v1"):
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": {"containers": [{"image": image}]}}).encode()


def write_addon(kci, lines, name="mine"):
    kci.write(f"{name}/addon.yaml", f"version: 1\n{lines}\n")
    kci.environment["KUBEVIRTCI_ADDONS"] = f"./{name}"


def pinned(content):
    return f"manifests: [{{url: 'https:/{PATH}', sha256: {hashlib.sha256(content).hexdigest()}}}]"


@pytest.fixture
def server(kci):
    (kci.root / "bin/skopeo").symlink_to(shutil.which("skopeo"))
    with Mirror() as mirror:
        threading.Thread(target=mirror.serve_forever, args=[0.02]).start()
        mirror.files = {PATH: manifest()}
        kci.environment["KUBEVIRTCI_MIRROR"] = f"http://127.0.0.1:{mirror.server_port}"
        yield mirror
        mirror.shutdown()


def test_the_list_tells_pinned_from_unpinned_and_shows_the_users_own(kci):
    write_addon(kci, "title: My own\nrequires: {addons: [multus]}")
    rows = {row["name"]: row for row in kci.report("addon", "list")}
    assert [(rows[name]["pinned"], rows[name]["installed"]) for name in ("multus", "cdi")] == [(True, False), (False, False)]
    assert (rows["mine"]["title"], rows["mine"]["requires"]) == ("My own", ["multus"])


@pytest.mark.parametrize("lines, cause", [
    ("manifest: []", "Did you mean manifests?"),
    ("release: 1.30", "release is 1.3"),
    ("manifests: [{url: all.yaml}]", "needs no entry"),
    ("manifests: [{url: 'https://example.test/${relase}'}]", "Did you mean release?"),
    ("manifests: [{url: 'https://example.test/a', sha256: abc}]", "64 digits"),
    ("manifests: [{url: '${KUBEVIRTCI_PROXY}'}]", "url is null"),
    ("requires: {addons: [multis]}", "Did you mean multus?"),
    ("requires: {addons: [mine]}", "cycle: mine -> mine"),
    ("requires: {disks: [large]}", "a size with a unit"),
    ("requires: {modules: ['a; b']}", "a kernel module's name"),
    ("patches: [{kind: Pod}]", "either `patch` or `remove: true`"),
    ("ready: [{apiVersion: v1, kind: Pod, name: a, when: {KUBEVIRT_PAS: true}}]", "Did you mean KUBEVIRT_PSA?"),
])
def test_a_mistake_in_an_addon_is_refused_with_its_file(kci, lines, cause):
    write_addon(kci, lines)
    said = kci.refusal("up")
    assert "mine/addon.yaml" in said and cause in said


def test_plan_downloads_nothing_and_notes_what_an_offline_up_refuses(kci_with_image, server):
    kci = kci_with_image
    kci.run("plan", KUBEVIRTCI_ADDONS="multus,kwok")
    assert server.requests == []
    assert "lacks files of the add-ons kwok, multus" in kci.run("plan", KUBEVIRTCI_ADDONS="multus,kwok", **NO_MIRROR).stderr
    said = kci.refusal("up", KUBEVIRTCI_ADDONS="multus,kwok", **NO_MIRROR)
    assert "the add-on kwok: KUBEVIRTCI_OFFLINE=true, and the cache lacks https://" in said and "the add-on multus: " in said


def test_what_was_fetched_serves_an_offline_up(kci_with_image, server):
    kci = kci_with_image
    image = write_oci_archive(kci.root / "app.tar", "app", [], {"file": b"text"})
    server.files[PATH] = manifest(f"example.test/app@{digest_of(image)}")
    write_addon(kci, pinned(server.files[PATH]) + "\nimages: [worker]")
    assert "the cache lacks example.test/app@" in kci.refusal("up")
    with registry({"cache/example.test/app:v1": image, "cache/docker.io/library/worker:latest": image}) as images:
        kci.run("addon", "fetch", KUBEVIRTCI_IMAGE_MIRROR=images.url + "/cache")
    assert "lacks" not in kci.failed_up(**NO_MIRROR)
    assert len(server.requests) == 1


def test_a_mirror_that_fails_midway_names_the_addon_and_the_next_try_goes_on(kci_with_image, server):
    kci = kci_with_image
    write_addon(kci, pinned(manifest()))
    server.mishaps[PATH] = ["cut", 404]
    said = kci.refusal("up", status=1)
    assert "the add-on mine: cannot download" in said and PATH in said and "404" in said
    kci.run("addon", "fetch")
    assert server.offsets_asked(PATH)[-1] == len(manifest()) // 2


def test_a_wrong_digest_names_the_addon_and_is_not_cached(kci_with_image, server):
    kci = kci_with_image
    write_addon(kci, pinned(manifest("localhost/other:v1")))
    said = kci.refusal("up", status=1)
    assert "the add-on mine: " in said and "wrong checksum" in said and hashlib.sha256(manifest()).hexdigest() in said
    server.files[PATH] = manifest("localhost/other:v1")
    kci.run("addon", "fetch")


def test_an_unpinned_file_follows_its_server_and_outlasts_it(kci, server):
    write_addon(kci, f"manifests: [{{url: 'https:/{PATH}'}}]")
    server.files[PATH] = b"<html>Please sign in</html>"
    assert "the add-on mine: " in kci.refusal("addon", "fetch")
    server.files[PATH] = manifest()
    kci.run("addon", "fetch")
    [stored] = kci.root.glob("cache/downloads/file-*/*")
    server.files[PATH] = manifest() + b"\n"
    kci.run("addon", "fetch")
    [renewed] = stored.parent.iterdir()
    assert renewed.read_bytes() == server.files.pop(PATH)
    kci.run("addon", "fetch")
    assert list(stored.parent.iterdir()) == [renewed]


def test_an_image_that_cannot_be_pulled_names_the_addon_and_the_cause(kci_with_image, server):
    write_addon(kci_with_image, "images: [example.test/absent:v1]")
    with registry({}) as images:
        said = kci_with_image.refusal("up", status=1, KUBEVIRTCI_IMAGE_MIRROR=images.url)
    assert "the add-on mine: cannot pull the image" in said and "example.test/absent:v1" in said and "manifest unknown" in said


def test_nodes_with_a_proxy_are_left_an_image_that_the_host_cannot_pull(kci_with_image, server):
    write_addon(kci_with_image, "images: [example.test/absent:v1]")
    with registry({}) as images:
        said = kci_with_image.failed_up(KUBEVIRTCI_IMAGE_MIRROR=images.url, KUBEVIRTCI_OFFLINE="false", KUBEVIRTCI_PROXY="http://127.0.0.1:0")
    assert "The nodes must get these themselves: example.test/absent:v1" in said


def test_warnings_of_idle_settings_go_by_the_addons_that_are_planned(kci):
    assert "warning" not in kci.run("plan", KUBEVIRTCI_ADDONS="cdi", KUBEVIRT_CUSTOM_CDI_VERSION="v1.60.0").stderr
    write_addon(kci, "after: [cnaoo]")
    said = kci.run("plan", KUBEVIRT_CUSTOM_CDI_VERSION="v1.60.0").stderr
    assert "no effect without the add-on cdi" in said and "Did you mean cnao?" in said


def test_a_chart_is_unpacked_for_helm_with_its_values(kci, server):
    server.files["/example.test/c.tgz"] = tar_of({"top/charts/a/Chart.yaml": b"wanted", "top/charts/b/Chart.yaml": b"other"}, "w:gz")
    write_addon(kci, "manifests: [{url: 'https://example.test/c.tgz', chart: {name: a, path: charts/a, values: {count: 2}}}]")
    show = 'for word; do case $word in --values=*) eval "values=${word#*=}" ;; esac; done; /bin/cat "$word"/*.yaml "$values"'
    kci.stand_in("helm", f"{show} >'{kci.root}/given'; echo '{manifest('example.test/app:v1').decode()}'")
    assert "the cache lacks example.test/app:v1" in kci.refusal("addon", "fetch")
    assert (kci.root / "given").read_text() == 'wanted{"count":2}'


@pytest.mark.parametrize("lines", [f"manifests: [{{url: 'https:/{PATH}'}}]", pinned(b"")])
def test_a_file_past_the_limit_is_refused_from_its_length(kci, server, lines):
    write_addon(kci, lines)
    server.claimed_lengths[PATH] = 2**30
    assert f"{PATH} is larger than 32M" in kci.refusal("addon", "fetch")
    assert len(server.requests) == 1 and not list(kci.root.glob("cache/downloads/file-*/*"))


def test_a_chart_that_unpacks_past_helms_limit_is_refused(kci, server):
    server.files["/example.test/c.tgz"] = tar_of({"top/a/Chart.yaml": bytes(101 << 20)}, "w:gz")
    write_addon(kci, "manifests: [{url: 'https://example.test/c.tgz', chart: {path: a}}]")
    kci.stand_in("helm", "exit 1")
    assert "unpack to more than 100M" in kci.refusal("addon", "fetch")


def test_kustomize_gets_few_objects_at_a_time_and_those_together_that_refer_to_each_other(kci):
    objects = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"a{number}"}} for number in range(300)]
    objects[40] = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}}
    objects[70] |= {"kind": "RoleBinding", "subjects": [{"kind": "ServiceAccount", "name": "robot"}]}
    objects[150] |= {"data": {"uses": "a100"}}
    patches = [{"kind": "ConfigMap", "name": "a100", "patch": [{"op": "replace", "path": "/metadata/name", "value": "b"}]},
               {"kind": "ConfigMap", "name": "a299", "patch": {"data": {"a": "b"}}}]
    kci.write("mine/all.yaml", "\n---\n".join(map(json.dumps, objects)))
    write_addon(kci, f"namespace: moved\npatches: {json.dumps(patches)}")
    kci.stand_in("kubectl", 'for d in $2/*/; do echo $(/bin/grep -c ^--- $d/o*):$(/bin/grep -o target $d/k*) >>runs; /bin/cat $d/o*; done')
    kci.stand_in("skopeo", "exit 1")
    kci.run("addon", "fetch")
    assert (kci.root / "runs").read_text().split() == [*["10:"] * 4, "31:", "10:", "10:", "60:target", *["10:"] * 14, "9:target"]
