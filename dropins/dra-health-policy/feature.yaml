# What templates/driver/health-policy.yaml needs of the API server.
when: {KUBEVIRTCI_DRA: true, kubeletRepeatsHealth: true}
defaults: true
apiServer:
  featureGates:
    MutatingAdmissionPolicy: true
  runtimeConfig:
    admissionregistration.k8s.io/v1beta1: true
