#!/bin/sh
# From now on the kernel gives each GPU and each virtual function to vfio-pci.
set -e
modprobe vfio-pci
echo 1234 11e8 >/sys/bus/pci/drivers/vfio-pci/new_id
echo 8086 10ca >/sys/bus/pci/drivers/vfio-pci/new_id
