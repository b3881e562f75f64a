when: {KUBEVIRTCI_DRA: true, hasResourceHealthGate: true}
defaults: true  # K8S_FEATURE_GATES may turn this alpha gate off
apiServer:
  featureGates: &gate
    ResourceHealthStatus: true
controllerManager:
  featureGates: *gate
scheduler:
  featureGates: *gate
