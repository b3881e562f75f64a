#!/bin/sh
echo 8086 10ca >/sys/bus/pci/drivers/vfio-pci/remove_id
