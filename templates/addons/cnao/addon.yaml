version: 1
title: Cluster Network Addons Operator
enabledBy: [{KUBEVIRT_WITH_CNAO: true}]
requires:
  addons: [whereabouts]
  modules: [bridge, macvlan, macvtap]
after: [multus]
release: v0.102.0
baseUrl: https://raw.githubusercontent.com/kubevirt/cluster-network-addons-operator/${release}/manifests/cluster-network-addons/0.102.0
manifests:
  - {url: namespace.yaml, sha256: 3155b82096a629e508ef6ea8e1f024f1ef7df8477179a8c215bea291fd3c5e3d}
  - {url: network-addons-config.crd.yaml, sha256: b44c99543ba1437caa0d29eac78607e9427042e013ef0ef6a520a6a1b78b2283}
  - {url: operator.yaml, sha256: 27f8eeba8c825a54b74b8306800c5020ec80c65c0acdccf5b1b779f040d12a2b}
patches:
  - {kind: NetworkAddonsConfig, when: {addon.multus: true}, patch: {spec: {multus: null}}}
  - {kind: NetworkAddonsConfig, when: {KUBVIRT_WITH_CNAO_SKIP_CONFIG: true}, remove: true}
# Only the operator's manifest names the image of the dynamic networks controller, so that comes along here.
images:
  - ghcr.io/k8snetworkplumbingwg/multus-*
  - ghcr.io/kubevirt/kubesecondarydns*
  - quay.io/kubevirt/bridge-marker*
  - quay.io/kubevirt/cni-default-plugins*
  - quay.io/kubevirt/kubemacpool*
  - quay.io/kubevirt/macvtap-cni*
  - registry.k8s.io/coredns/coredns*
# Not the configuration's own condition: some of its parts watch KubeVirt's objects, and lanes install KubeVirt later.
ready:
  - apiVersion: apps/v1
    kind: DaemonSet
    namespace: cluster-network-addons
    name: multus
    when: {addon.multus: false}
    unless: {KUBVIRT_WITH_CNAO_SKIP_CONFIG: true}
  - apiVersion: apps/v1
    kind: DaemonSet
    namespace: cluster-network-addons
    name: kube-cni-linux-bridge-plugin
    unless: {KUBVIRT_WITH_CNAO_SKIP_CONFIG: true}
