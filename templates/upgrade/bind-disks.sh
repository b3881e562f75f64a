#!/bin/bash
# Runs in a node that has booted with its NVMe driver on. From now on, that driver hands each controller to vfio-pci.
set -e
cat >/etc/udev/rules.d/90-kci-nvme.rules <<'END'
ACTION=="add|bind", SUBSYSTEM=="pci", DRIVER=="nvme", ATTR{driver_override}="vfio-pci", \
    RUN+="/bin/sh -c 'echo %k >/sys/bus/pci/drivers/nvme/unbind; echo %k >/sys/bus/pci/drivers_probe'"
END
sync
udevadm control --reload
udevadm trigger --settle --action add --subsystem-match pci --attr-match class=0x010802
