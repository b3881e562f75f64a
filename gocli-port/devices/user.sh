#!/bin/bash
# Runs in a node. Prints who uses the device in PCIe slot $1 or one of its parts, or nothing.
shopt -s nullglob
[[ -e /sys/bus/pci/slots/$1/address ]] || exit 0
device=/sys/bus/pci/devices/$(<"/sys/bus/pci/slots/$1/address").0
[[ -e $device ]] || exit 0

files=(-false)
for disk in "$device"/nvme/*/nvme*n*; do
    mountpoint=$(lsblk --noheadings --output MOUNTPOINTS "/dev/${disk##*/}" | grep -m 1 .) && echo "the mount $mountpoint" && exit
    files+=(-o -lname "/dev/${disk##*/}*")
done
for group in $(readlink "$device"/{.,virtfn*,*-*-*-*-*}/iommu_group); do files+=(-o -lname "/dev/vfio/${group##*/}"); done
# The driver's own look at a new device lasts a moment.
find /proc/[0-9]*/fd \( "${files[@]}" \) -printf '%h\n' 2>/dev/null | while read -r fds; do
    process=${fds%/fd}
    [[ $(<"$process/comm") == kci-dra-driver ]] && continue
    uid=$(grep -oP 'pod\K[0-9a-f_]{36}' "$process/cgroup" | tr _ -)
    for logs in /var/log/pods/*_"${uid:-none}"; do
        logs=${logs##*/}
        logs=${logs%_*}
        echo "the pod ${logs/_//}"
        exit
    done
    echo "the process $(<"$process/comm") (${process##*/})"
    exit
done
exit 0
