"""A cached node image that has been damaged is found before anything boots."""

import json
import os
import shutil
import subprocess

import pytest
from releases import stalled_build
from sandbox import export_parts

HARMS = {
    "emptied": lambda content: b"",
    "halved": lambda content: content[:len(content) // 2],
    "html": lambda content: b"<html>".ljust(len(content)),
}


def imported_layer(kci):
    return kci.root / "cache/images/k8s-1.34-imported-1.34"


def harm(file, how):
    file.write_bytes(HARMS[how](file.read_bytes()))


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("name", ["provider.qcow2", "base.qcow2", "vmlinuz-cloud", "driver.tar"])
def test_every_command_names_the_damage_and_its_remedy(kci_with_image, name, how):
    kci = kci_with_image
    file = imported_layer(kci) / name
    harm(file, how)
    words = f"the cached node image is damaged: {file} "
    assert f"[ERR ] node image: {words}" in kci.run("doctor", status=1).stdout
    plan = kci.run("plan", "--output", "json")
    assert words in plan.stderr and not json.loads(plan.stdout)["imageCached"]
    assert [entry["damaged"] for entry in kci.report("image", "list")] == [True]
    for command in (["image", "build"], ["up"]):
        said = kci.refusal(*command, status=1)
        assert words in said and "Import it again" in said and "Booting" not in said
    assert len(kci.report("image", "prune")) == 1


def test_an_image_whose_times_alone_have_changed_is_whole_and_is_read_only_once(kci_with_image):
    kci = kci_with_image
    file = imported_layer(kci) / "base.qcow2"
    os.utime(file, (1, 1))
    assert kci.report("plan")["imageCached"]
    # Only a command that read the file again could notice this.
    harm(file, "html")
    os.utime(file, (1, 1))
    assert kci.report("plan")["imageCached"]


def test_a_built_image_is_built_again(kci, mirror):
    build = stalled_build(kci)
    [unfinished] = kci.root.glob("cache/images/k8s-1.34-*")
    build.terminate()
    kci.finish(build, 143)
    layer = unfinished.with_suffix("")
    for name, content in (export_parts() | {"provider.qcow2": b""}).items():
        kci.write(layer / name, content)
    assert "`kci up` or `kci image build` builds it again" in kci.run("plan").stderr
    build = stalled_build(kci)
    build.terminate()
    assert f"again, because {layer}/provider.qcow2 is empty" in kci.finish(build, 143).stderr and not layer.exists()


@pytest.mark.parametrize("how", [None, *HARMS])
def test_an_image_of_the_released_kci_is_checked_by_qemu_img(kci_with_image, how):
    kci = kci_with_image
    layer = imported_layer(kci)
    (layer / "seal.json").unlink()
    (kci.root / "bin/qemu-img").unlink()
    (kci.root / "bin/qemu-img").symlink_to(shutil.which("qemu-img"))
    for name in ("base.qcow2", "provider.qcow2"):
        subprocess.run(["qemu-img", "convert", "-O", "qcow2", kci.write("raw", b"data" * 2**20), layer / name], check=True)
    if how:
        harm(layer / "base.qcow2", how)
    assert kci.report("plan")["imageCached"] == (how is None)


def test_a_cluster_does_not_boot_from_a_damaged_image(kci_with_image):
    kci = kci_with_image
    kci.pretend_cluster()
    kci.end_processes()
    harm(imported_layer(kci) / "base.qcow2", "halved")
    assert f"the cluster's node image is damaged: {kci.folder()}/image/base.qcow2 has 5 bytes, not 10" in kci.run("start", status=1).stderr


def test_a_damaged_record_hides_no_cluster_snapshot_or_addon(kci_with_image):
    kci = kci_with_image
    kci.pretend_cluster()
    kci.end_processes()
    for name, saved in (("bad", ""), ("good", '{"version": 2, "created": 1, "disks": {}}')):
        kci.write(kci.folder() / f"snapshots/{name}/saved.json", saved)
        shutil.copy(kci.folder() / "cluster.json", kci.folder() / f"snapshots/{name}")
    assert [(row["name"], row["damaged"]) for row in kci.report("snapshot", "list")] == [("bad", True), ("good", False)]
    assert "`kci snapshot rm bad` removes it" in kci.run("snapshot", "list").stderr
    kci.run("snapshot", "rm", "bad")

    kci.write(kci.folder("other") / "cluster.json", "")
    assert [(row["name"], row["state"]) for row in kci.report("list")] == [("k8s-1.34", "stopped"), ("other", "broken")]
    assert "multus" in kci.run("addon", "list", "--prefix=other").stdout
