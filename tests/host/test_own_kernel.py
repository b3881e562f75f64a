"""A user's kernel and SELinux, as far as `plan` takes them."""

import subprocess
from pathlib import Path

import pytest
import yaml

NEEDS = yaml.safe_load((Path(__file__).parents[2] / "templates/kernel-needs.yaml").read_text())
FITTING = [f"CONFIG_{option}" + ("" if "=" in option else "=y") for option in NEEDS["always"]]
IMAGE = "linux-image-6.99.0_1_amd64.deb"


def write_package(kci, configuration, compression="xz"):
    control = kci.write("tree/DEBIAN/control", "Package: linux-image\nVersion: 1\nArchitecture: amd64\nMaintainer: kci\nDescription: none\n")
    tree = Path(control).parents[1]
    if configuration:
        kci.write("tree/boot/config-6.99.0", "\n".join(configuration))
        kci.write("tree/boot/vmlinuz-6.99.0", "MZ")
    subprocess.run(["dpkg-deb", "--nocheck", f"-Z{compression}", "--build", tree, tree.with_name(IMAGE)], check=True)


@pytest.mark.parametrize("compression", ["xz", "zstd", "none"])
def test_a_kernel_with_all_that_is_needed_is_planned(kci, compression):
    write_package(kci, FITTING, compression)
    assert "KUBEVIRTCI_KERNEL=content " in kci.run("plan", KUBEVIRTCI_KERNEL=IMAGE).stdout


def test_each_option_that_a_kernel_lacks_is_named(kci):
    changed = {"CONFIG_VETH=y": "# CONFIG_VETH is not set", "CONFIG_VFIO_PCI=m": "CONFIG_VFIO_PCI=y", "CONFIG_TUN=y": "CONFIG_TUN=m"}
    write_package(kci, [changed.get(line, line) for line in FITTING])
    assert "lacks what the nodes need: CONFIG_VETH, CONFIG_VFIO_PCI=m. " in kci.refusal("up", KUBEVIRTCI_KERNEL=IMAGE)
    assert "CONFIG_SECURITY_SELINUX" in kci.refusal("up", KUBEVIRTCI_KERNEL=IMAGE, KUBEVIRTCI_SELINUX="permissive")


def test_another_package_or_file_is_no_kernel(kci):
    write_package(kci, [])
    kci.write("bzImage", "MZ")
    for file in (IMAGE, "bzImage", "absent.deb", "tree"):
        assert "is not a kernel's package" in kci.refusal("up", KUBEVIRTCI_KERNEL=file)


def test_modules_need_the_kernels_headers(kci):
    write_package(kci, FITTING)
    kci.write("mine/Kbuild", "obj-m := mine.o")
    assert "has no linux-headers package" in kci.refusal("up", KUBEVIRTCI_KERNEL=IMAGE, KUBEVIRTCI_MODULES="mine")


def test_an_exported_image_cannot_bring_selinux_unasked(kci):
    assert "cannot be a part of an exported image" in kci.refusal("image", "export", "image.tar.zst", KUBEVIRTCI_SELINUX="enforcing")


def test_kcis_driver_needs_its_disks_under_vfio(kci):
    assert "is for a driver of your own" in kci.refusal("up", KUBEVIRTCI_DRA="true", KUBEVIRTCI_BINDING="kernel")
