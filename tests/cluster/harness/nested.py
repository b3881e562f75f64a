"""KVM inside a node."""

from . import images
from .host import require_program


def assert_a_pod_runs_a_kvm_guest(cluster):
    # The firmware tells what it runs on, finds no disk and reboots, which ends QEMU.
    script = f"""{require_program("qemu-system-x86_64")} -accel kvm -cpu host -machine q35 -m 64 -nodefaults -display none -L /firmware \
        -boot reboot-timeout=0 -no-reboot -chardev file,id=log,path=/tmp/log -device isa-debugcon,iobase=0x402,chardev=log && cat /tmp/log"""
    pod = cluster.make.pod("launcher", script, image=images.load_qemu(cluster))
    pod["spec"]["securityContext"] = {}
    pod["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    [said] = cluster.kube.complete(pod)
    assert "Running on KVM" in said and "No bootable device" in said
