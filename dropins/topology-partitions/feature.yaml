# The types of a vGPU draw on their parent's counters.
when: {canPartitionVgpus: true}
defaults: true
apiServer:
  featureGates: &gate
    DRAPartitionableDevices: true
controllerManager:
  featureGates: *gate
scheduler:
  featureGates: *gate
