version: 1
title: KubeVirt's tests of mediated devices
program: tests.test
download:
  url: https://github.com/kubevirt/kubevirt/releases/download/v1.9.0/tests.test
  checksums: https://api.github.com/repos/kubevirt/kubevirt/releases/tags/v1.9.0
arguments:
  - -kubeconfig=${kubeconfig}
  - -kubectl-path=${kubectl}
  - -artifacts=${artifacts}
  - -config=${suite}/config.json
  - -installed-namespace=kubevirt
  - -container-prefix=quay.io/kubevirt
  - -container-tag=v1.9.0
focus: ^\[sig-compute\]MediatedDevices\b
# The second of these two reads a variable that the first has set.
together: with mediated devices configuration
settings: {KUBEVIRTCI_TOPOLOGY: nvidia-vgpu, KUBEVIRTCI_ADDONS: kubevirt, KUBEVIRT_MEMORY_SIZE: 6G}
images:
  - quay.io/kubevirt/vm-killer:v1.9.0
  - quay.io/kubevirt/fedora-with-test-tooling-container-disk:v1.9.0
