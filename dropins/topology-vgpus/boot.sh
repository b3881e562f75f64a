#!/bin/sh
set -e
modprobe --all mdev vfio_iommu_type1
insmod /var/lib/kci/kci_vgpu.ko
