version: 1
title: Multus
enabledBy:
  - {KUBEVIRT_WITH_MULTUS: true}
  - {KUBEVIRT_WITH_MULTUS_V3: true}
  - {KUBEVIRT_WITH_SRIOV: true, KUBEVIRT_WITH_CNAO: false}
  - {KUBEVIRT_WITH_SRIOV: true, KUBEVIRT_WITH_CNAO: null}
release: v4.3.0
baseUrl: https://raw.githubusercontent.com/k8snetworkplumbingwg/multus-cni/${release}/deployments
manifests:
  - {url: multus-daemonset-thick.yml, sha256: 2d622f697809644a12704497bbf5c3256adc1e7f5b5504655e4993743651b585}
# The manifest names an image that is rebuilt from the main branch.
replaceImages:
  ghcr.io/k8snetworkplumbingwg/multus-cni:snapshot-thick: ghcr.io/k8snetworkplumbingwg/multus-cni:${release}-thick
patches:
  # Its limit of 50Mi gets it killed when many pods start at once.
  - kind: DaemonSet
    name: kube-multus-ds
    patch: {spec: {template: {spec: {containers: [{name: kube-multus, resources: {limits: {cpu: null, memory: 512Mi}}}]}}}}
