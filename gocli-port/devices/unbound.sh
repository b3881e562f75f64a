#!/bin/bash
# Runs in a node. The folder $1 describes the devices. Of the pairs "device, pattern of a kernel driver" that follow, prints
# the devices that are not under such a driver.
cd "$1" || exit
for ((at = 2; at < $#; at += 2)); do
    pair=("${@:at:2}")
    read -r slot _ <"${pair[0]}"
    read -r address <"/sys/bus/pci/slots/$slot/address"
    compgen -G "/sys/bus/pci/drivers/${pair[1]}/$address.0" >/dev/null || echo "${pair[0]}"
done
# kci's driver watches this folder, and hears of some devices in no other way.
: >.checked
