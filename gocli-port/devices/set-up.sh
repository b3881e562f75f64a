#!/bin/bash
# Runs in a node. Prints what a driver may have done to the devices, and a new plugging would undo.
shopt -s nullglob
cd /sys/bus/pci/devices || exit
grep . -- */driver_override
for link in */net/*; do
    ip -details link show dev "${link##*/}"
    ip -brief address show dev "${link##*/}"
done
stat --format '%N %a %u:%g' -- */drive[r] /sys/bus/mdev/devices/* /dev/vfio/* /dev/nvme*
