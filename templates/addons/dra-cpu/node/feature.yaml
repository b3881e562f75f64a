# A claim takes a number of CPUs from a NUMA node's device.
apiServer:
  featureGates: &gate
    DRAConsumableCapacity: true
controllerManager:
  featureGates: *gate
scheduler:
  featureGates: *gate
kubelet:
  featureGates: *gate
