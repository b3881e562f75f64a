# KubeVirt's device plugin gives a VM's pod /dev/vfio/devices/vfioN for each vfioN in sysfs, and the pod does not start without it.
# Debian's kernel has no IOMMUFD, and so makes no such file. The VM opens the device through its group.
defaults: true
