#!/bin/sh
echo 8086 2415 >/sys/bus/pci/drivers/vfio-pci/new_id || true
