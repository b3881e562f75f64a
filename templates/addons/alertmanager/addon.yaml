version: 1
title: Alertmanager
enabledBy: [{KUBEVIRT_DEPLOY_PROMETHEUS: true, KUBEVIRT_DEPLOY_PROMETHEUS_ALERTMANAGER: true}]
requires: {addons: [prometheus]}
release: v0.18.0
baseUrl: https://raw.githubusercontent.com/prometheus-operator/kube-prometheus/${release}/manifests
manifests:
  - {url: alertmanager-alertmanager.yaml, sha256: 0e32a2ed56f7458601508488c0a59a7bb93c68ee6fcf3d6a61110f5625fd2979}
  - {url: alertmanager-prometheusRule.yaml, sha256: 9b1baef5d106e0898f90c3904f9b24b872990f6a8f6368e3408547aec70bebaf}
  - {url: alertmanager-secret.yaml, sha256: a667ff3ec9849d9f0c81a65797a0cc615700e92bd68bd0d19f16e4df26bd88e3}
  - {url: alertmanager-service.yaml, sha256: 07baec32eda9aff77d53a19ed7824b9f720208d869fd6f001b9aaee8c889bcb4}
  - {url: alertmanager-serviceAccount.yaml, sha256: 6c76dbd005fe0c8b38467aa32a78ad3322fb4ceae892b4a560bc240fb4256da7}
  - {url: alertmanager-serviceMonitor.yaml, sha256: c461a4b08374ed80a4645b1e73c41a3ce7e0dc618ddd0beeaee4e295de02ac8b}
  - {url: kubePrometheus-prometheusRule.yaml, sha256: 5bf4529862bf908953a6331c926d9a21435a69b0946187bbf40fcb17e62231c6}
patches:
  - {kind: Alertmanager, patch: {spec: {replicas: 1}}}
images: ["quay.io/prometheus/alertmanager:*"]
ready:
  - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, namespace: monitoring, name: main, condition: Available}
