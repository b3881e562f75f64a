"""Models, identities, attributes and the user's kernel modules, as far as `plan` takes them."""

import pytest
from test_topology import one_node

MINE = """version: 1
id: "1dad:00a1"
class: 1200
memory: 8G
driver: mine
labels: {example.com/mine: true}
vgpuTypes: [{name: mine-half, title: Half a card, instances: 2}]
"""
REFUSED_DEVICES = {
    "short-id": ("kind: gpu, id: 10de", 'id is "10de". Give it as `lspci -n` prints it'),
    "class-as-in-sysfs": ('kind: gpu, class: "0x030200"', 'class is "0x030200". Give it as `lspci -n` prints it'),
    "virtio": ('kind: gpu, id: "1af4:1041"', "the id 1af4:1041 is kept for virtio"),
    "bridge": ("kind: gpu, class: 0604", "the class 0604 is kept for bridges"),
    "usb": ("kind: vgpu, class: 0C03", "the class 0c03 is kept for USB"),
    "card": ('kind: nic, id: "15b3:101d"', "knows a device of the kind nic by its IDs"),
    "disk-as-gpu": ("kind: nvme, model: nvidia-t4", "keeps its class 0108 and its driver"),
    "model": ("kind: gpu, model: nvidia-t5", "Did you mean nvidia-t4?"),
    "own-attribute": ("kind: gpu, attributes: {uuid: mine}", "the name uuid belongs to kci's driver"),
    "attribute-name": ("kind: gpu, attributes: {link-speed: 4}", '"link-speed" is not the name of an attribute'),
    "attribute-value": ("kind: gpu, attributes: {release: 1.10}", "the attribute release is 1.1. Give a whole number"),
    "attributes": ("kind: gpu, attributes: {" + ", ".join(f"a{n}: 1" for n in range(13)) + "}", "these are 13 attributes"),
}
REFUSED_MODELS = {
    "real-driver": (MINE.replace("driver: mine", "driver: nvme"), "mine.yaml:5: the nodes have a real driver nvme"),
    "type-of-another-driver": (MINE.replace("mine-half", "other-half"), "mine.yaml:7: the kernel names a type after its driver"),
    "title": (MINE.replace("Half a card", '"a|b"'), 'mine.yaml:7: vgpuTypes/0/title is "a|b"'),
    "memory": (MINE.replace("8G", "lots"), 'mine.yaml:4: memory="lots" is not valid'),
    "no-id": ("version: 1", "mine.yaml:1: id is missing"),
}


@pytest.mark.parametrize("saved", [MINE, "\ufeff" + MINE.replace("\n", "\r\n")], ids=["clean", "crlf"])
def test_a_model_is_found_beside_its_topology_and_the_devices_own_keys_win(kci, saved):
    kci.write("lab/mine.yaml", saved)
    file = kci.write("lab/lab.yaml", one_node("kind: gpu, model: mine.yaml", "kind: gpu, model: nvidia-t4, id: 10DE:0001, class: 0300",
                                              "kind: gpu", keys="numa: 1"))
    [node] = kci.report("topology", KUBEVIRTCI_TOPOLOGY=file)["nodes"]
    assert [(device.get("model"), device.get("id"), device.get("class")) for device in node["numaNodes"][0]["devices"]] == [
        ("mine", "1dad:00a1", "1200"), ("nvidia-t4", "10de:0001", "0300"), (None, None, None)]


@pytest.mark.parametrize("model, pci_id", [("nvidia-t4", "10de:1eb8"), ("nvidia-a100", "10de:20b0"), ("amd-mi210", "1002:740f")])
def test_each_of_kcis_models_is_drawn(kci, model, pci_id):
    file = kci.write("lab.yaml", one_node(f"kind: gpu, model: {model}"))
    assert f"gpu-0  {model}  {pci_id}  Healthy" in kci.run("topology", KUBEVIRTCI_TOPOLOGY=file).stdout


@pytest.mark.parametrize("case", REFUSED_DEVICES)
def test_a_bad_device_is_refused_with_its_line(kci, case):
    device, said = REFUSED_DEVICES[case]
    kci.write("lab.yaml", one_node(device))
    message = kci.refusal("up", KUBEVIRTCI_TOPOLOGY="lab.yaml")
    assert message.startswith("kci: lab.yaml:5:") and said in message


@pytest.mark.parametrize("case", REFUSED_MODELS)
def test_a_bad_model_is_refused_with_its_line(kci, case):
    text, said = REFUSED_MODELS[case]
    kci.write("mine.yaml", text)
    kci.write("lab.yaml", one_node("kind: vgpu, model: mine.yaml"))
    assert said in kci.refusal("up", KUBEVIRTCI_TOPOLOGY="lab.yaml")


def test_a_folder_of_modules_is_named_once(kci):
    kci.write("mine/Kbuild", "obj-m := mine.o")
    assert "has the same files as a folder before it" in kci.refusal("up", KUBEVIRTCI_MODULES="mine,./mine")


def test_a_folder_of_modules_needs_a_makefile(kci):
    kci.write("mine/mine.c", "")
    assert "is not a folder with a Kbuild or a Makefile" in kci.refusal("up", KUBEVIRTCI_MODULES="mine")
