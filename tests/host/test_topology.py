"""Topology files, presets and the device lanes, as far as `plan` takes them."""

import json
import re

import pytest
from sandbox import CHECKOUT

CLEAN = """version: 1
nodes:
  - numa: 2
    devices:
      - {kind: nvme, size: 1G, count: 2}
      - {kind: gpu, numa: 0}
      - {kind: gpu, numa: 1, switch: a}
      - {kind: nic, numa: 1, switch: a, vfs: 2}
  - count: 2
    cpus: 2
    memory: 3G
    devices: [{kind: nic, vfs: 1}]
"""
DRAWN = """node01  4 CPUs  2G
├─ NUMA node 0
│  ├─ nvme-0  1G  Healthy
│  ├─ nvme-1  1G  Healthy
│  └─ gpu-0  Healthy
└─ NUMA node 1
   └─ switch a
      ├─ gpu-1  Healthy
      └─ nic-0  Healthy
         ├─ nic-0-vf0  Healthy
         └─ nic-0-vf1  Healthy
""" + "".join(f"node0{node}  2 CPUs  3G\n└─ NUMA node 0\n   └─ nic-0  Healthy\n      └─ nic-0-vf0  Healthy\n" for node in (2, 3))


def one_node(*devices, keys="numa: 2"):
    return f"version: 1\nnodes:\n  - {keys}\n    devices:\n" + "".join(f"      - {{{device}}}\n" for device in devices)


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
REFUSED = {
    "kind": (one_node("kind: tpu"), ':5: nodes/0/devices/0/kind is "tpu". Give one of nvme, gpu, nic, vgpu.'),
    "key": (one_node("kind: gpu", "kind: gpu, swich: a"), ':6: unknown key "swich". Did you mean switch?'),
    "key-of-another-kind": (one_node("kind: gpu, vfs: 2"), ":5: a device of the kind gpu has no `vfs`. Remove it."),
    "numa": (one_node("kind: gpu, numa: 2"), ":5: there is no NUMA node 2. This node has 2"),
    "huge-numa": (one_node("kind: gpu, numa: 4294967296"), ":5: nodes/0/devices/0/numa is 4294967296. Give"),
    "split-switch": (one_node("kind: gpu, numa: 1, switch: a", "kind: nic, switch: a"), ":6: the switch a is on NUMA node 1, and this"),
    "switches": (one_node(*(f"kind: gpu, switch: s{n}" for n in range(9))), ":13: s8 is one switch more than the 8"),
    "switch-name": (one_node('kind: gpu, switch: "a,bus=b"'), ":5: nodes/0/devices/0/switch is \"a,bus=b\". Give a name"),
    "devices": (one_node("kind: gpu, count: 40", "kind: nvme, count: 25"), ":6: this makes 65 devices, and a node takes 64."),
    "vfs": (one_node("kind: nic, vfs: 8"), ":5: nodes/0/devices/0/vfs is 8. Give the number of virtual functions, from 1 to 7."),
    "size": (one_node("kind: nvme, size: 12"), ':5: size="12" is not valid'),
    "uneven": (one_node("kind: gpu", keys="numa: 2\n    cpus: 3"), ":3: 2 NUMA nodes do not divide 3 CPUs"),
    "nodes": ("version: 1\nnodes:\n  - count: 30\n  - count: 3\n", ":4: this makes 33 nodes"),
    "version": (CLEAN.replace("version: 1", "version: 2"), ":1: version is 2."),
    "aliases": (BOMB, "its aliases make the file more than 16 times as large"),
    "long-alias": (f"a: &a {'x' * 100_000}\nb: [{', '.join(['*a'] * 1000)}]\n", "its aliases make the file more than 16 times as large"),
}


def devices_of(node):
    """The arguments of each -device, by its id."""
    words = node["qemuArguments"]
    listed = [dict(part.partition("=")[::2] for part in value.split(",")) for option, value in zip(words, words[1:]) if option == "-device"]
    return {device["id"]: device for device in listed if "id" in device}


@pytest.mark.parametrize("saved", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), "---\n# a lab\n" + CLEAN.rstrip()], ids=["clean", "crlf", "noted"])
def test_a_file_is_drawn_as_it_was_written(kci, saved):
    kci.write("lab.yaml", saved)
    assert kci.run("topology", KUBEVIRTCI_TOPOLOGY="lab.yaml", KUBEVIRT_NUM_VCPU=4).stdout == DRAWN


def test_each_node_gets_its_own_size(kci):
    nodes = kci.report("plan", KUBEVIRTCI_TOPOLOGY=kci.write("lab.yaml", CLEAN), KUBEVIRT_NUM_VCPU=4, KUBEVIRT_NUM_NODES=3)["nodes"]
    sizes = [[node["qemuArguments"][node["qemuArguments"].index(option) + 1] for option in ("-smp", "-m")] for node in nodes]
    assert sizes == [["4,sockets=2,cores=2,threads=1", "2048M"]] + [["2,sockets=1,cores=2,threads=1", "3072M"]] * 2


@pytest.mark.parametrize("qemu, kind, nested, narrowed", [
    ("10.0.2", "nic", True, True), ("10.1.1", "nic", True, True), ("10.0.6", "nic", True, False), ("10.1.2", "nic", True, False),
    ("9.2.0", "nic", True, False), ("10.0.2", "gpu", True, False), ("10.0.2", "nic", False, False)])
def test_the_cpu_is_narrowed_only_where_qemu_would_lose_virtual_functions(kci, qemu, kind, nested, narrowed):
    file = kci.write("lab.yaml", one_node(f"kind: {kind}"))
    [node] = kci.report("plan", KUBEVIRTCI_TOPOLOGY=file, KUBEVIRTCI_NESTED=str(nested).lower(), STAND_IN_VERSION=qemu)["nodes"]
    assert any("phys-bits=38" in word for word in node["qemuArguments"]) == narrowed


def test_a_node_that_is_too_large_for_the_narrowed_cpu_is_refused(kci):
    file = kci.write("lab.yaml", one_node("kind: nic", keys="memory: 129G"))
    assert "only up to 128G" in kci.refusal("plan", KUBEVIRTCI_TOPOLOGY=file, KUBEVIRTCI_NESTED="true", STAND_IN_VERSION="10.0.2")


@pytest.mark.parametrize("numa", [1, 2, 8])
def test_the_fullest_node_has_bus_numbers_for_all(kci, numa):
    text = one_node(*(f"kind: gpu, switch: s{n}" for n in range(8)), "kind: gpu, count: 56", keys=f"numa: {numa}\n    cpus: 8")
    [node] = kci.report("plan", "--secondary-nics=8", *["--shared-block-device=1M"] * 8, KUBEVIRTCI_TOPOLOGY=kci.write("lab.yaml", text))["nodes"]
    devices = devices_of(node)

    def buses_from(bus):
        return 1 + sum(buses_from(name) for name, device in devices.items()
                       if device.get("bus") == bus and {"pcie-root-port", "x3130-upstream"} & device.keys())

    starts = sorted([(0, "pcie.0")] + [(int(device["bus_nr"]), name) for name, device in devices.items() if "bus_nr" in device])
    assert len(starts) == 1 + numa + 8
    for (start, name), (following, _) in zip(starts, starts[1:] + [(256, "")]):
        assert start + buses_from(name) <= following, name


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_file_is_refused_with_its_line_and_a_remedy(kci, case):
    text, said = REFUSED[case]
    kci.write("lab.yaml", text)
    message = kci.refusal("up", KUBEVIRTCI_TOPOLOGY="lab.yaml")
    assert message.startswith("kci: lab.yaml:") and said in message


def test_other_refusals_name_the_setting(kci):
    with kci.write("huge.yaml", "").open("wb") as huge:
        huge.truncate(100 << 20)
    assert "KUBEVIRTCI_TOPOLOGY=huge.yaml is larger than 256K" in kci.refusal("plan", KUBEVIRTCI_TOPOLOGY="huge.yaml")
    assert "Did you mean gpu-server?" in kci.refusal("plan", KUBEVIRTCI_TOPOLOGY="gpu-sever")
    kci.write("lab.yaml", CLEAN)
    assert "lab.yaml:2: the number of nodes is 3 here, but KUBEVIRT_NUM_NODES=2" in kci.refusal("plan", "--topology=lab.yaml", KUBEVIRT_NUM_NODES=2)
    assert "Choose k8s-1.31 or later" in kci.refusal("plan", "--dra", "--topology=gpus", "--provider=k8s-1.30")
    assert "Set KUBEVIRT_USE_DRA=true" in kci.refusal("plan", "--dra", KUBEVIRT_WITH_SRIOV="true")
    assert "Set KUBEVIRTCI_DRA=true" in kci.refusal("plan", "--provider=k8s-1.33", KUBEVIRT_USE_FAKE_VFIO="true")


@pytest.mark.parametrize("preset", [file.stem for file in sorted(CHECKOUT.glob("templates/topologies/*.yaml"))])
def test_each_preset_has_devices(kci, preset):
    assert all(any(numa["devices"] or numa["switches"] for numa in node["numaNodes"])
               for node in kci.report("topology", "--topology", preset)["nodes"])


def test_a_qemu_without_igb_is_named_with_the_remedy(kci):
    assert re.search("igb needs QEMU 8 or later.*setup.sh sriov", kci.run("doctor", "--topology=gpu-server", status=1, STAND_IN_LACKS="igb").stdout)


def test_the_shipped_schema_is_the_one_that_kci_checks_with(kci):
    assert json.loads(kci.run("topology", "--schema").stdout) == json.loads((CHECKOUT / "docs/topology.schema.json").read_text())


def test_the_device_lanes_equip_only_workers(kci):
    nodes = kci.report("topology", KUBEVIRT_NUM_NODES=2, KUBEVIRT_WITH_SRIOV="true", KUBEVIRT_USE_DRA="true", VFS_COUNT=3,
                       KUBEVIRT_USE_FAKE_VFIO="true", FAKE_PCI_DEVICES=2)["nodes"]
    assert [[(device["name"], len(device["parts"])) for numa in node["numaNodes"] for device in numa["devices"]] for node in nodes] == [
        [], [("nic-0", 3), ("gpu-0", 0), ("gpu-1", 0)]]
    assert [len(node["numaNodes"]) for node in nodes] == [2, 2]


def test_an_example_is_spelt_for_its_provider_and_names_what_the_cluster_lacks(kci):
    said = kci.run("examples", "taints", "--dra", "--provider=k8s-1.33", "--output=json")
    assert json.loads(said.stdout)["items"][0]["spec"]["spec"]["devices"]["requests"] == [{"name": "gpu", "deviceClassName": "gpu.kubevirt.io"}]
    assert "KUBEVIRTCI_TOPOLOGY" in said.stderr and "K8S_FEATURE_GATES=DRADeviceTaints=true" in said.stderr
    assert kci.run("examples", "taints", "--dra", "--topology=gpus", "--feature-gates=DRADeviceTaints=true").stderr == ""


@pytest.mark.parametrize("provider, served", [("k8s-1.33", True), ("k8s-1.34", True), ("k8s-1.36", False)])
def test_the_gate_for_taints_brings_the_api_that_the_scheduler_waits_for(kci, provider, served):
    files = kci.run("plan", "--files", "--dra", "--provider", provider, "--feature-gates=DRADeviceTaints=true").stdout
    assert ("resource.k8s.io/v1alpha3=true" in files) == served
