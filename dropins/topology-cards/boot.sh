#!/bin/sh
# vfio-pci is loaded by now, and so it is asked before igbvf whether it wants a new function.
set -e
modprobe --all igb igbvf
kci-set-up-cards
