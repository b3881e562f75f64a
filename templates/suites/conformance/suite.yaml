version: 1
title: Kubernetes' conformance tests
program: e2e.test
download:
  url: https://dl.k8s.io/v${kubernetesVersion}/kubernetes-test-linux-amd64.tar.gz
  checksums: https://dl.k8s.io/v${kubernetesVersion}/kubernetes-test-linux-amd64.tar.gz.sha256
arguments: [--provider=skeleton, "--kubeconfig=${kubeconfig}", "--kubectl-path=${kubectl}", "--num-nodes=${nodes}"]
listImages: [--list-images]
focus: \[Conformance\]
settings: {KUBEVIRT_NUM_NODES: 2}
images:
  - registry.k8s.io/e2e-test-images/agnhost
  - registry.k8s.io/e2e-test-images/busybox
  - registry.k8s.io/e2e-test-images/httpd
  - registry.k8s.io/e2e-test-images/jessie-dnsutils
  - registry.k8s.io/e2e-test-images/nonewprivs
  - registry.k8s.io/e2e-test-images/nautilus
  - registry.k8s.io/e2e-test-images/nginx
  - registry.k8s.io/e2e-test-images/sample-apiserver
  - registry.k8s.io/etcd
knownFailures:
  - test: Garbage collector should keep the rc around until all its pods are deleted
    when: {accel: tcg}
    reason: It allows 90 seconds to delete 100 pods, which is too little for emulated nodes that are busy starting them.
