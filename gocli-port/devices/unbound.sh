#!/bin/bash
# Runs in a node. Of the devices $3... that the folder $1 describes, prints those that are not under the kernel driver $2.
cd "$1" || exit
for name in "${@:3}"; do
    read -r slot _ <"$name"
    read -r address <"/sys/bus/pci/slots/$slot/address"
    [[ -e /sys/bus/pci/drivers/$2/$address.0 ]] || echo "$name"
done
# kci's driver watches this folder, and hears of some devices in no other way.
: >.checked
