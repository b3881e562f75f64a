"""`plan`, `doctor` and `lane list` tell what cannot work, before anything is made."""

import json
import os
import shutil
import subprocess

import pytest

from harness.images import write_oci_archive
from sandbox import STAND_INS
from test_driver_sources import with_real

NIC = "{version: 1, nodes: [{devices: [{kind: nic}]}]}"
DRIVER = ["--dra", "--dra-driver", "./chart"]
MONITOR = {"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "metadata": {"name": "watch"}}


def plugin(image="localhost/kci/tools:v1", **pod):
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "plugin"},
            "spec": {"template": {"spec": {"containers": [{"name": "main", "image": image}], **pod}}}}


def affinity(*terms):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in terms]}}}


def write_chart(kci, *objects, folder="chart"):
    with_real(kci, "helm")
    kci.write(f"{folder}/Chart.yaml", "{apiVersion: v2, name: mine, version: 1.0.0}")
    kci.write(f"{folder}/templates/all.yaml", "\n---\n".join(json.dumps(item, indent=1) for item in objects))


@pytest.mark.parametrize("command", ["plan --topology lab.yaml", "lane list lanes.yaml", "lane run lanes.yaml"])
def test_a_device_that_qemu_lacks_gets_the_doctors_words(kci, command):
    kci.write("lab.yaml", NIC)
    kci.write("lanes.yaml", "{command: exit 0, lanes: [{name: fine}, {name: card, settings: {KUBEVIRTCI_TOPOLOGY: lab.yaml}}]}")
    kci.environment["STAND_IN_LACKS"] = "igb"
    [words] = [check["detail"] for check in kci.report("doctor", "--topology=lab.yaml", status=1)["checks"] if check["name"] == "QEMU devices"]
    assert "needs QEMU 8" in words and words in kci.run(*command.split(), status=1).stderr
    assert not (kci.root / "_artifacts").exists()


def test_qemu_and_helm_are_asked_once_for_all_lanes(kci):
    kci.stand_in("qemu", f'echo qemu >>asked; exec "{STAND_INS}/qemu" "$@"')
    kci.stand_in("helm", "echo helm >>asked; [ $1 != show ] || echo 'name: mine'")
    kci.write("chart/Chart.yaml", "")
    kci.write("lanes.yaml", json.dumps({"command": "make", "settings": {"KUBEVIRTCI_DRA": True, "KUBEVIRTCI_DRA_DRIVER": "./chart"},
                                        "lanes": [{"name": f"a{number}"} for number in range(20)]}))
    kci.run("lane", "list", "lanes.yaml", KUBEVIRTCI_QEMU="qemu")
    assert (kci.root / "asked").read_text().split() == ["qemu", "qemu", "helm", "helm"]


@pytest.mark.parametrize("objects, obstacle", [
    ([plugin(nodeSelector={"gpu.present": "true"})], "no node has the labels that the DaemonSet plugin needs: gpu.present=true."),
    ([plugin(affinity=affinity("a", "b"))], "no node has the labels that the DaemonSet plugin needs: a or b."),
    ([plugin(), MONITOR], "nothing serves the kind ServiceMonitor of monitoring.coreos.com/v1"),
    ([plugin(), {**MONITOR, "apiVersion": "resource.k8s.io/v1beta1"}], "of resource.k8s.io/v1beta1"),
    ([plugin("example.test/plugin:v1")], "no node will have the image example.test/plugin:v1 of the DaemonSet plugin")])
def test_plan_names_what_a_chart_installs_and_what_stops_it(kci, objects, obstacle):
    write_chart(kci, *objects)
    done = kci.run("plan", *DRIVER, status=1)
    assert "  DaemonSet plugin, with " in done.stdout and obstacle in done.stdout and obstacle in done.stderr
    [forecast] = kci.report("plan", *DRIVER, status=1)["installs"]
    assert len(forecast["objects"]) == len(objects) and [obstacle in text for text in forecast["obstacles"]] == [True]


def test_what_the_chart_or_the_settings_bring_is_no_obstacle(kci):
    write_chart(kci, MONITOR, {**MONITOR, "apiVersion": "resource.k8s.io/v1beta1"},
                plugin("example.test/plugin:v1", nodeSelector={"kubernetes.io/os": "linux", "gpu": "yes"},
                       affinity=affinity("absent", "node-role.kubernetes.io/worker")))
    kci.write("chart/crds/monitor.yaml", json.dumps({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "monitors"},
        "spec": {"group": "monitoring.coreos.com", "names": {"kind": "ServiceMonitor"}, "versions": [{"name": "v1"}]}}))
    kci.write("own/feature.yaml", "kubelet: {flags: {node-labels: gpu=yes}}")
    archive = write_oci_archive(kci.root / "image.tar", "example.test/plugin:v1", [], {})
    [forecast] = kci.report("plan", *DRIVER, "--dropins=own", "--runtime-config=resource.k8s.io/v1beta1=true")["installs"]
    assert (forecast["obstacles"], forecast["loads"]) == ([], [str(archive)])


def test_an_addons_chart_is_shown_too(kci):
    write_chart(kci, plugin(nodeSelector={"absent": "label"}), folder="mine/chart")
    kci.write("mine/addon.yaml", "{version: 1, manifests: [{url: ./chart, chart: {}}]}")
    said = kci.run("plan", "--addons", "./mine").stdout
    assert "Objects of the add-on mine:\n  DaemonSet plugin" in said and "needs: absent=label" in said


def test_a_pod_that_can_build_no_image_names_the_miss_before_it_fetches(kci, mirror):
    kci.stand_in("unshare", "exit 1")
    said = kci.refusal("up", status=1, KUBEVIRTCI_CACHE_FROM="./shared")
    assert "KUBEVIRTCI_CACHE_FROM=./shared gave no image to use" in said and "allows no new namespaces" in said
    assert mirror.requests == []


@pytest.mark.parametrize("groups, mark", [("1 0", "[WARN]"), ("0 0", "[ OK ]")])
def test_the_doctor_tells_whether_guests_can_ping(kci_with_image, groups, mark):
    namespace = [shutil.which("unshare"), "--net", *([] if os.geteuid() == 0 else ["--user", "--map-root-user"])]
    if subprocess.run([*namespace, "true"], check=False).returncode != 0:
        pytest.skip("a network of its own needs user namespaces")
    script = f'echo {groups} >/proc/sys/net/ipv4/ping_group_range; {shutil.which("ip")} link set lo up; exec "$@"'
    assert f"{mark} ping: " in kci_with_image.run("doctor", wrapper=[*namespace, "/bin/sh", "-c", script, "sh"], KUBEVIRTCI_OFFLINE="false").stdout
