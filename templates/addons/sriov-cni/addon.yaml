version: 1
title: SR-IOV CNI plugin
enabledBy: [{KUBEVIRT_WITH_SRIOV: true}]
release: v2.10.0
baseUrl: https://raw.githubusercontent.com/k8snetworkplumbingwg/sriov-cni/${release}/images
manifests:
  - {url: sriov-cni-daemonset.yaml, sha256: 140f5e6743c079ac9ceff6461e81ef1d5a0f5d2fa926636d92e0c4d33aa1eb89}
patches:
  # The manifest names its image without a tag.
  - kind: DaemonSet
    patch: {spec: {template: {spec: {containers: [{name: kube-sriov-cni, image: "ghcr.io/k8snetworkplumbingwg/sriov-cni:${release}"}]}}}}
