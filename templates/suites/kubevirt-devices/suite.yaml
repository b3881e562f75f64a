version: 1
title: KubeVirt's tests of GPUs through DRA, and of host devices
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
focus: ^\[sig-compute\](DRA|HostDevices)\b
# Two tests run four VMs at once, and KubeVirt reserves 1.3 GiB for each VM that has a device.
settings: {KUBEVIRT_USE_FAKE_VFIO: true, KUBEVIRTCI_ADDONS: kubevirt, KUBEVIRT_MEMORY_SIZE: 9G}
images:
  - quay.io/kubevirt/alpine-container-disk-demo:v1.9.0
  - quay.io/kubevirt/fedora-with-test-tooling-container-disk:v1.9.0
