version: 1
title: Kubernetes' tests of NetworkPolicy
program: e2e.test
download:
  url: https://dl.k8s.io/v${kubernetesVersion}/kubernetes-test-linux-amd64.tar.gz
  checksums: https://dl.k8s.io/v${kubernetesVersion}/kubernetes-test-linux-amd64.tar.gz.sha256
arguments: [--provider=skeleton, "--kubeconfig=${kubeconfig}", "--kubectl-path=${kubectl}", "--num-nodes=${nodes}"]
listImages: [--list-images]
focus: Netpol
# The nodes do not load the kernel's module for SCTP.
skip: \[Feature:SCTPConnectivity\]
# Each test makes nine pods, and gives a probe between two of them only seconds.
atOnce: 1
settings: {KUBEVIRT_NUM_NODES: 2}
images:
  - registry.k8s.io/e2e-test-images/agnhost
