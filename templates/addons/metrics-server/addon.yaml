version: 1
title: Metrics Server
release: v0.8.1
manifests:
  - {url: "https://github.com/kubernetes-sigs/metrics-server/releases/download/${release}/components.yaml"}
patches:
  # kubeadm's kubelets sign their own serving certificates.
  - kind: Deployment
    name: metrics-server
    patch: [{op: add, path: /spec/template/spec/containers/0/args/-, value: --kubelet-insecure-tls}]
ready:
  - {apiVersion: apiregistration.k8s.io/v1, kind: APIService, name: v1beta1.metrics.k8s.io, condition: Available}
