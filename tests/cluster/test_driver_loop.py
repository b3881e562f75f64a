"""An author's loop: charts, kustomizations, images from each source, `driver reload` and `driver logs`."""

import json
import random

import pytest

from harness import charts, driver, host, images, own_driver
from harness.cluster import BOTH_DEVICES, DRA
from harness.kube import main_status
from harness.manifests import ABSENT_IMAGE, DEVICE_CLASS, DRIVER_DAEMONSET, DRIVER_NAMESPACE, warning

BULK = random.Random(1).randbytes(6_000_000)
CRASHING = {"usr/bin/kci-dra-driver": b"#!/bin/sh\necho my last words; exit 3\n"}


class Author:
    """A project with a chart, and a cluster that was asked for it while its image was missing."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.chart = cluster, folder, folder / "chart"

    def build(self, version, path=None, name=own_driver.IMAGE, **files):
        bases = [self.cluster.folder / "image" / base for base in ("tools.tar", "driver.tar")]
        return images.write_oci_archive(path or self.folder / "image.tar", name, bases, {"version": version.encode(), **files})

    def running(self):
        """The build and the values of the pod that runs."""
        pod = driver.pod(self.cluster)["metadata"]["name"]
        return self.cluster.kube.run("exec", pod, driver.IN_NAMESPACE, "--", "sh", "-c", "echo $(cat /version) $WORDS").stdout.strip()

    def reload(self, *words, **options):
        done = self.cluster.kci("driver", "reload", *words, timeout=900, **options)
        print(done.stderr)
        return done.stderr

    def with_docker(self, script):
        """No engine may run on the host of these tests, so a script answers as `docker save` does."""
        host.write_files(self.folder, {"bin/docker": f"#!/bin/sh\n{script}\n"})
        (self.folder / "bin/docker").chmod(0o755)
        return {"PATH": f"{self.folder}/bin:{self.cluster.environment['PATH']}"}

    def releases(self):
        kubeconfig = self.cluster.folder / "kubeconfig"
        listed = json.loads(host.run("helm", "list", "--all-namespaces", "--output=json", "--kubeconfig", kubeconfig).stdout)
        return [(release["namespace"], release["chart"], release["status"]) for release in listed]


@pytest.fixture(scope="module")
def author(new_cluster, tmp_path_factory):
    host.require_program("helm")
    folder = tmp_path_factory.mktemp("my driver")
    host.write_files(folder, {"mine.yaml": "first: file"})
    with new_cluster() as default:
        default.up()
    with new_cluster(DRA, KUBEVIRTCI_DRA_DRIVER=own_driver.write_chart(folder / "chart"), KUBEVIRTCI_DRA_DRIVER_SET="second=set",
                     KUBEVIRTCI_DRA_DRIVER_VALUES=folder / "mine.yaml") as cluster:
        made = Author(cluster, folder)
        made.first_up = cluster.kci("up", status=1, timeout=3600).stderr
        print(made.first_up)
        yield made


def test_a_driver_that_fails_to_install_leaves_a_cluster_that_started_from_the_default_entry(author):
    assert f"no node has the image {own_driver.IMAGE}" in author.first_up and "Starting etcd" not in author.first_up
    assert author.cluster.report("status")["state"] == "running"
    assert author.cluster.kube.get("deviceclasses,resourceslices")["items"] == []


def test_up_installs_the_chart_with_its_values_hook_and_definition(author):
    author.build("one")
    author.build("stranger", author.folder / "other.tar", "localhost/other:v1")
    assert author.cluster.up() == "existing"
    kube = author.cluster.kube
    assert (kube.offered(), author.running()) == (BOTH_DEVICES, "one file set")
    assert author.releases() == [(DRIVER_NAMESPACE, f"{DRIVER_NAMESPACE}-1.2.3", "deployed")]
    assert kube.get("job", "greet", driver.IN_NAMESPACE)["status"]["succeeded"] == 1
    assert "knobs.example.test" in kube.named("crds")
    assert "localhost/other" not in author.cluster.ssh("ctr -n k8s.io images ls -q")


def test_reload_returns_with_the_new_build_registered_and_logs_follows_it(author):
    old = driver.pod(author.cluster)["metadata"]["name"]
    with author.cluster.in_background("driver", "logs") as logs:
        assert next(line for line in logs.stdout if driver.REGISTERED in line).startswith(f"[{old}/plugin] ")
        (author.folder / "image.tar").unlink()
        author.build("two", author.chart / "inside.tar", bulk=BULK)
        author.reload(f"{author.folder}/./chart/")  # another spelling, which must keep the values
        assert json.loads(author.cluster.ssh("cat /var/lib/kci/driver/devices.json"))["registered"]
        assert (author.cluster.kube.offered(), author.running()) == (BOTH_DEVICES, "two file set")
        assert driver.pod(author.cluster)["metadata"]["name"] == old
        assert next(line for line in logs.stdout if driver.REGISTERED in line).startswith(f"[{old}/plugin] ")
        author.reload("--set", "second=set,first=changed")
        new = driver.pod(author.cluster)["metadata"]["name"]
        assert (new != old, author.running()) == (True, "two changed set")
        assert next(line for line in logs.stdout if driver.REGISTERED in line).startswith(f"[{new}/plugin] ")
    (author.chart / "inside.tar").unlink()
    author.reload("--set", "second=set")


def test_an_old_archive_beside_the_chart_does_not_replace_a_build_that_was_loaded_since(author):
    cluster, old = author.cluster, author.build("old")
    cluster.kci("image", "load", author.build("loaded", cluster.scratch / "new.tar"))
    assert f"Keeping the build of {own_driver.IMAGE} that was loaded after {old} was written" in author.reload()
    assert author.running() == "loaded file set"
    author.build("two")
    assert f"Loading {old} with the driver" in author.reload()
    assert author.running() == "two file set"
    old.unlink()


def test_the_chart_wins_over_a_change_by_hand(author):
    kube = author.cluster.kube
    wanted = kube.get("deviceclass", DEVICE_CLASS)["spec"]
    kube.run("patch", "deviceclass", DEVICE_CLASS, "--type=merge", "--patch", '{"spec": {"selectors": [{"cel": {"expression": "false"}}]}}')
    author.reload()
    assert kube.get("deviceclass", DEVICE_CLASS)["spec"] == wanted


def test_an_image_from_podmans_store_also_gets_the_name_that_was_given(author):
    cluster = author.cluster
    stored = images.tools_with(cluster, "localhost/app:dev", {"version": b"from podman"})
    engine = author.with_docker(f'cp "{stored}" "$3"')
    assert cluster.report("image", "load", "app:dev", variables=engine) == ["localhost/app:dev", "docker.io/library/app:dev"]
    assert cluster.kube.complete(cluster.make.pod("short", "cat /version", image="app:dev")) == ["from podman"]
    cluster.tidy()


def test_a_pod_that_mounts_settings_is_replaced(author):
    template = author.chart / "templates/common.yaml"
    before = template.read_text()
    template.write_text(before.replace("      volumes:\n", "      volumes:\n        - {name: settings, configMap: {name: any, optional: true}}\n"))
    author.reload()
    old = driver.pod(author.cluster)["metadata"]["name"]
    author.reload("--image", author.build("two", author.cluster.scratch / "again.tar"))
    assert driver.pod(author.cluster)["metadata"]["name"] != old
    template.write_text(before)
    author.reload()


def test_reloads_in_one_pod_are_not_taken_for_crashes(author):
    for _ in range(3):
        author.reload()
        assert "keeps exiting" not in author.cluster.kci("status").stdout
    pod = driver.pod(author.cluster)
    assert main_status(pod)["restartCount"] == 3
    labels = {line.partition("] ")[0] for line in author.cluster.kci("driver", "logs", "--no-follow").stdout.splitlines()}
    assert labels == {f"[{pod['metadata']['name']}/plugin{run}" for run in ("", ", previous")}


def test_a_build_that_crashes_in_the_pod_that_stayed_is_replaced_by_the_one_before(author):
    cluster = author.cluster
    stayed = driver.pod(cluster)
    broken = author.build("broken", cluster.scratch / "broken.tar", **CRASHING)
    said = author.reload("--image", broken, status=1)
    assert f"{stayed['metadata']['name']} keeps exiting, with status 3" in said and "my last words" in said
    assert (cluster.kube.offered(), author.running()) == (BOTH_DEVICES, "two file set")


@pytest.mark.parametrize("words, status, complaint", [
    (["--set", "first={a"], 2, "Helm says"),
    (["--values", "absent.yaml"], 2, "absent.yaml does not exist"),
    (["--set", f"image={ABSENT_IMAGE}"], 1, f"no node has the image {ABSENT_IMAGE}")], ids=["render", "values", "image"])
def test_bad_input_does_not_touch_the_driver_that_runs(author, words, status, complaint):
    before = driver.pod(author.cluster)["metadata"]["uid"]
    assert complaint in author.reload(*words, status=status)
    assert driver.pod(author.cluster)["metadata"]["uid"] == before


def test_a_build_that_never_registers_is_replaced_by_the_one_before(author):
    mute = author.build("mute", author.cluster.scratch / "mute.tar", mute=b"#!/bin/sh\necho nothing to say; exec sleep 1000\n")
    said = author.reload("--image", mute, "--set", "program=/mute", "--timeout", "75", status=1)
    assert "the kubelet of node01 has not registered it" in said and "nothing to say" in said
    assert (author.cluster.kube.offered(), author.running()) == (BOTH_DEVICES, "two file set")
    assert author.releases()[0][2] == "deployed"


@pytest.mark.parametrize("line, complaint", [
    ("nodeSelector: {absent: label}", "no node matches the selector"), ("runtimeClassName: absent", 'RuntimeClass "absent" not found')])
def test_a_change_that_leaves_no_pod_says_why_and_is_undone(author, line, complaint):
    author.cluster.kube.apply(*(warning(DRIVER_NAMESPACE, f"{DRIVER_DAEMONSET}z{number}") for number in range(20)))  # these must not crowd it out
    template = author.chart / "templates/common.yaml"
    before = template.read_text()
    template.write_text(before.replace("      containers:\n", f"      {line}\n      containers:\n"))
    said = author.reload("--timeout", "40", status=1)
    template.write_text(before)
    assert complaint in said
    assert (author.cluster.kube.offered(), author.running()) == (BOTH_DEVICES, "two file set")


def test_a_packaged_chart_comes_from_a_registry_and_its_image_from_standard_input(author, tmp_path):
    with charts.pushed(author.chart, tmp_path) as registry:
        packed = host.run("zstd", input=author.build("piped", tmp_path / "piped").read_bytes()).stdout
        author.reload(f"{registry}/{DRIVER_NAMESPACE}:1.2.3", "--image", "-", input=packed)
    [package] = tmp_path.glob("*.tgz")
    assert author.running() == "piped a b"
    author.build("beside", tmp_path / "image.tar")
    author.reload(package, "--set", "first=packaged")
    assert author.running() == "beside packaged b"


def test_a_kustomization_takes_the_chart_s_place_with_an_image_from_an_engine_s_store(author, tmp_path):
    stored = tmp_path / "stored"
    images.skopeo_copy(author.build("stored", tmp_path / "oci.tar"), f"docker-archive:{stored}:localhost/own/driver:kustomized")
    docker = author.with_docker(f'[ "$1 $2 $4" = "save --output localhost/own/driver:kustomized" ] && cp "{stored}" "$3"')
    files = own_driver.manifests()
    kustomization = {"resources": list(files), "images": [{"name": "localhost/own/driver", "newTag": "kustomized"}]}
    host.write_files(tmp_path / "deploy", {**files, "kustomization.yaml": json.dumps(kustomization)})
    author.reload(tmp_path / "deploy", "--image", "localhost/own/driver:kustomized", variables=docker)
    assert (author.cluster.kube.offered(), author.running(), author.releases()) == (BOTH_DEVICES, "stored", [])


def test_an_object_whose_needless_namespace_changes_is_kept(author, tmp_path):
    files = own_driver.manifests("localhost/own/driver:kustomized")
    files["class.yaml"] = files["class.yaml"].replace("metadata:\n", "metadata:\n  namespace: stray\n")
    assert "stray" in files["class.yaml"]
    host.write_files(tmp_path, files)
    author.reload(tmp_path)
    assert len(author.cluster.kube.get("deviceclasses")["items"]) == 1


def test_unchanged_manifests_get_a_new_build_lose_a_change_by_hand_and_outlast_a_crash(author, tmp_path):
    cluster = author.cluster
    host.write_files(tmp_path, own_driver.manifests())
    author.build("first", tmp_path / "image.tar")
    author.reload(tmp_path)
    old, wanted = driver.pod(cluster)["metadata"]["name"], cluster.kube.get("deviceclass", DEVICE_CLASS)["spec"]
    author.build("second", tmp_path / "image.tar")
    author.reload()
    assert (driver.pod(cluster)["metadata"]["name"], author.running()) == (old, "second")

    cluster.kube.run("patch", "deviceclass", DEVICE_CLASS, "--type=merge", "--patch", '{"spec": {"selectors": [{"cel": {"expression": "false"}}]}}')
    author.reload()
    assert cluster.kube.get("deviceclass", DEVICE_CLASS)["spec"] == wanted

    author.build("broken", tmp_path / "image.tar", **CRASHING)
    assert "my last words" in author.reload(status=1)
    assert (cluster.kube.offered(), author.running()) == (BOTH_DEVICES, "second")


def test_a_pod_that_starts_while_the_image_is_on_its_way_gets_the_new_build(author, tmp_path):
    cluster = author.cluster
    host.write_files(tmp_path, own_driver.manifests())
    late = author.build("late", cluster.scratch / "late.tar")
    kubectl = f'"{cluster.binary}" kubectl {driver.IN_NAMESPACE}'
    replace_pod = f"{kubectl} delete pods --all && {kubectl} wait --for=condition=Ready pods --all --timeout=5m"
    author.reload(tmp_path, "--image", own_driver.IMAGE, variables=author.with_docker(f'{replace_pod} && cp "{late}" "$3"'))
    assert author.running() == "late"


def test_a_chart_may_define_its_own_namespace(author, tmp_path):
    host.write_files(tmp_path, {"Chart.yaml": "{apiVersion: v2, name: homely, version: 1.0.0}",
                                "templates/home.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: homely, labels: {own: label}}}",
                                **{f"templates/{name}": text for name, text in own_driver.manifests("localhost/own/driver:kustomized").items()}})
    author.reload(tmp_path)
    assert author.cluster.kube.get("namespace", "homely")["metadata"]["labels"]["own"] == "label"
    assert author.releases() == [("homely", "homely-1.0.0", "deployed")]


def bytes_received(cluster):
    return sum(map(int, cluster.ssh("for card in /sys/class/net/*/device; do cat ${card%/*}/statistics/rx_bytes; done").split()))


@pytest.mark.parametrize("form", ["oci", "docker"])
def test_a_second_load_sends_only_the_changed_layer(author, tmp_path, form):
    cluster, name = author.cluster, f"localhost/layers/{form}:v1"
    bulk = images.tools_with(cluster, name, {"bulk": BULK + form.encode()})

    def bytes_to_load(version):
        archive = images.write_oci_archive(tmp_path / f"{version}.tar", name, [bulk], {"version": version.encode()})
        if form == "docker":
            images.skopeo_copy(archive, f"docker-archive:{tmp_path}/{version}.docker:{name}")
            archive = tmp_path / f"{version}.docker"
        before = bytes_received(cluster)
        assert cluster.report("image", "load", archive) == [name]
        return bytes_received(cluster) - before

    assert bytes_to_load("first") > len(BULK)
    assert bytes_to_load("second") < len(BULK) / 20
    assert cluster.kube.complete(cluster.make.pod("look", "cat /version; wc -c </bulk", image=name)) == [f"second{len(BULK) + len(form)}\n"]
    cluster.tidy()
