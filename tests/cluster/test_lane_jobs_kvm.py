"""A Job whose own `kci up` starts a real cluster, with the KVM of an emulated node."""

import json

import pytest
import yaml

from harness import kvm_host
from harness.cluster import DRA
from harness.host import write_files
from harness.kube import serials

pytestmark = pytest.mark.kvm

LANE = {"name": "real", "timeout": "2h", "command": 'kci plan -o json >"$ARTIFACTS/plan.json" && kci verify -o json >"$ARTIFACTS/verdict.json"',
        "settings": DRA | {"KUBEVIRTCI_ACCEL": "auto", "KUBEVIRTCI_WARM": "false", "KUBEVIRTCI_DROPINS": "slow",
                           "KUBEVIRT_MEMORY_SIZE": "2G", "KUBEVIRT_NUM_VCPU": 2}}
# As a device plugin would, but for every container. The shared cache comes the same way.
GRANT = """.linux.devices += [{path: "/dev/kvm", type: "c", major: 10, minor: 232, fileMode: 438}]
    | .linux.resources.devices += [{allow: true, type: "c", major: 10, minor: 232, access: "rwm"}]
    | .mounts += [{source: "/shared", destination: $shared, type: "bind", options: ["bind", "ro"]}]"""


def offer_kvm(engine, node):
    engine.ssh(f"""ctr oci spec | jq --arg shared '{engine.scratch}/shared' '{GRANT}' >/etc/containerd/kvm.json
        echo 'base_runtime_spec = "/etc/containerd/kvm.json"' >>/etc/containerd/config.toml
        systemctl restart containerd""", node)
    offer = json.dumps({"status": {"capacity": {"example.test/kvm": "1"}}})
    engine.kube.run("patch", "node", node, "--subresource=status", "--patch", offer)
    engine.kube.until("the offer of KVM", lambda: "example.test/kvm" in engine.kube.get("node", node)["status"]["allocatable"])
    # A KVM guest hangs a machine that has several emulated CPUs. The kubelet goes on counting them.
    engine.ssh("echo 0 | tee /sys/devices/system/cpu/cpu[12]/online", node)


@pytest.fixture
def engine(new_cluster):
    with new_cluster(KUBEVIRT_NUM_NODES=2, KUBEVIRT_NUM_VCPU=3, KUBEVIRTCI_NESTED="true") as engine:
        engine.up()
        engine.kci("cache", "push", "./shared", "--only-images", variables=DRA, timeout=3600)
        engine.kci("mount", "shared:/shared:ro")
        engine.kci("lane", "image", "runner.tar", "--image", "localhost/runner:1")
        engine.kci("image", "load", "runner.tar", timeout=3600)
        engine.environment |= {"KUBECONFIG": str(engine.folder / "kubeconfig"), "PATH": f"{engine.folder}/image:{engine.environment['PATH']}"}
        engine.on = ["--on", f"kci-{engine.environment['KUBEVIRTCI_PREFIX']}", "--image", "localhost/runner:1"]
        yield engine


def test_a_job_starts_a_cluster_whose_pod_drives_a_device(engine):
    offer_kvm(engine, "node02")
    write_files(engine.scratch, {"lanes.yaml": yaml.safe_dump({"lanes": [LANE]})})
    kvm_host.write_slow_machine_dropin(engine.scratch / "slow")
    engine.kci("lane", "run", "lanes.yaml", "--artifacts", "results", *engine.on, timeout=2 * kvm_host.PATIENCE,
               variables={"KUBEVIRTCI_CACHE_FROM": f"{engine.scratch}/shared", "KUBEVIRTCI_TIMEOUT": str(kvm_host.PATIENCE)})
    plan, verdict = (json.loads((engine.scratch / f"results/real/{name}.json").read_text()) for name in ("plan", "verdict"))
    assert plan["accel"] == "kvm"
    assert verdict["ok"] and [len(serials(pod["output"])) for pod in verdict["pods"]] == [1]
