"""An emulated machine that has a /dev/kvm of its own, and kci installed from its Debian package."""

import json
import os
import platform
import shlex
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from . import host, waiting
from .cluster import CHECKOUT

PATIENCE = 2 * 3600
CPU = "Opteron_G3,+ssse3,+sse4.1,+sse4.2,+pdpe1gb,+rdrand,+svm,+npt"
QEMU = os.environ.get("KUBEVIRTCI_QEMU") or "qemu-system-x86_64"
INIT = Path(__file__).with_name("kvm_host_init.sh")


def write_slow_machine_dropin(folder):
    """This KVM is no faster than the emulator below it, so its guests need the tuning that emulated ones get."""
    feature = yaml.safe_load((CHECKOUT / "dropins/emulation/feature.yaml").read_text())
    del feature["when"]
    feature["node"]["kernelArguments"].append("nr_cpus=1")  # as many as its host has
    unit = (CHECKOUT / "dropins/emulation/files/etc/systemd/system/kubelet.service.d/emulation.conf").read_text()
    host.write_files(folder, {"feature.yaml": yaml.safe_dump(feature),
                              **{f"files/etc/systemd/system/{name}.service.d/slow.conf": unit for name in ("kubelet", "containerd")}})


def build_system(folder, package):
    """Leaves vmlinuz in `folder`, and an initrd that is the whole system. It is this host's Debian, as the package is."""
    release = platform.freedesktop_os_release()
    if release["ID"] != "debian":
        pytest.skip("the package is installed in the Debian release that built it")
    hooks = [f"upload {package.name} /kci.deb", "upload init /init",
             "chroot $1 apt-get install --yes --no-install-recommends /kci.deb",
             "chroot $1 sh -ec 'chmod +x /init; groupadd --force kvm; useradd --groups kvm --home-dir /work tester'",
             "chroot $1 sh -ec 'apt-get clean; rm -r /var/lib/apt/lists /usr/share/doc /boot/initrd*; mv /boot/vmlinuz-* /tmp/vmlinuz'",
             "chroot $1 sh -ec 'find / -xdev ! -path /tmp/\\* | cpio --create --format newc >/tmp/initrd'",
             "copy-out /tmp/vmlinuz /tmp/initrd ."]
    host.write_files(folder, {"init": INIT.read_text()})
    host.run("mmdebstrap", "--mode=unshare", "--variant=apt", "--include=linux-image-cloud-amd64,tiny-initramfs,kmod,iproute2,jq,cpio,mount",
             *(f"--customize-hook={hook}" for hook in hooks), release["VERSION_CODENAME"], os.devnull,
             *filter(None, [os.environ.get("KUBEVIRTCI_DEBIAN_MIRROR")]), cwd=folder, env=os.environ | {"TMPDIR": "/var/tmp"})


class KvmHost:
    def __init__(self, line, variables):
        self._line = line
        self._exports = shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())])

    def run(self, script):
        """Runs a script as an ordinary user in /work, and returns what it printed."""
        __tracebackhide__ = True
        print(json.dumps(f"{self._exports}; {script}"), file=self._line, flush=True)
        answer = json.loads(self._line.readline())
        print(answer["err"])
        assert answer["status"] == 0, f"`{script}` failed\n{answer['out']}"
        return answer["out"]

    def report(self, words):
        return json.loads(self.run(f"kci {words} --output json"))


@contextmanager
def booted(folder, variables, limit):
    """Boots the system in `folder`, with a copy of `folder`/work as /work. It has no network. A script may take `limit` seconds."""
    host.run("mke2fs", "-q", "-t", "ext4", "-d", "work", "work.raw", "20G", cwd=folder, env={"PATH": "/usr/sbin:/sbin"})
    # With a second emulated CPU, the KVM guest inside hangs this machine or resets.
    options = f"""-nodefaults -display none -no-reboot -accel tcg,tb-size=2048 -machine q35 -cpu {CPU} -smp 1 -m 7G
        -kernel vmlinuz -initrd initrd -drive file=work.raw,format=raw,if=virtio,cache=unsafe -device virtio-rng-pci
        -serial file:console.log -serial unix:line,server=on,wait=off""".split()
    arguments = "console=ttyS0 panic=-1 mitigations=off highres=off preempt=none norandmaps tsc=reliable nowatchdog"
    console = host.write_files(folder, {"console.log": ""}) / "console.log"
    with subprocess.Popen([QEMU, *options, "-append", arguments], cwd=folder) as qemu, socket.socket(socket.AF_UNIX) as connection:
        try:
            waiting.until("the KVM host to boot", lambda: qemu.poll() is not None or "awaiting scripts" in console.read_text(), 600)
            assert qemu.poll() is None, console.read_text()[-3000:]
            connection.connect(f"/proc/{qemu.pid}/cwd/line")  # the folder's own path may be too long for a socket
            connection.settimeout(limit)
            yield KvmHost(connection.makefile("rw"), variables)
        finally:
            qemu.kill()
