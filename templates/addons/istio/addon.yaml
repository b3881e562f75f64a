version: 1
title: Istio
enabledBy: [{KUBEVIRT_DEPLOY_ISTIO: true}]
requires: {modules: [nf_nat, xt_REDIRECT, xt_owner, xt_conntrack]}
after: [cnao, multus]
release: 1.30.2
baseUrl: https://github.com/istio/istio/releases/download/${release}
manifests:
  - url: &archive istio-${release}-linux-amd64.tar.gz
    chart:
      name: istio-base
      path: manifests/charts/base
      namespace: istio-system
      values: &demo
        profile: demo
        global: {hub: docker.io/istio, tag: "${release}"}
  # With CNAO, KubeVirt's tests have Multus call Istio's plugin. Otherwise it is chained to the pod network's.
  - url: *archive
    when: {addon.cnao: false}
    chart: &istiod
      name: istiod
      path: manifests/charts/istio-control/istio-discovery
      namespace: istio-system
      values: {<<: *demo, pilot: {cni: {enabled: true}}}
  - url: *archive
    when: {addon.cnao: true}
    chart: {<<: *istiod, values: {<<: *demo, pilot: {cni: {enabled: true, provider: multus}}}}
  - url: *archive
    when: {addon.cnao: false}
    chart: &cni
      name: istio-cni
      path: manifests/charts/istio-cni
      namespace: kube-system
      values: {<<: *demo, cni: {excludeNamespaces: &excluded [istio-system, kube-system]}}
  - url: *archive
    when: {addon.cnao: true}
    chart:
      <<: *cni
      values:
        <<: *demo
        cni: {excludeNamespaces: *excluded, provider: multus, chained: false, cniConfDir: /etc/cni/multus/net.d}
  - url: *archive
    chart: {name: istio-ingress, path: manifests/charts/gateways/istio-ingress, namespace: istio-system, values: *demo}
  - url: *archive
    chart: {name: istio-egress, path: manifests/charts/gateways/istio-egress, namespace: istio-system, values: *demo}
