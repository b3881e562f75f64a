version: 1
title: Grafana
enabledBy: [{KUBEVIRT_DEPLOY_PROMETHEUS: true, KUBEVIRT_DEPLOY_GRAFANA: true}]
requires: {addons: [prometheus]}
release: v0.18.0
baseUrl: https://raw.githubusercontent.com/prometheus-operator/kube-prometheus/${release}/manifests
manifests:
  - {url: grafana-config.yaml, sha256: f07e5a7d8a4703cccf387a2a8d9ae1aaf33963d82480496dc9445de4065efe51}
  - {url: grafana-dashboardDatasources.yaml, sha256: f84503bf0c73c103170b340a725af224a8dd76e16832f8fe9211a868088b12bc}
  - {url: grafana-dashboardDefinitions.yaml, sha256: b4492fa3ca625efc360d568b7a387634490a1109090f970320c2528d6f4f28fe}
  - {url: grafana-dashboardSources.yaml, sha256: 3f3ec66a2ab47d975bbdbd69db31ec35273d465a733878cdcb2babed8f75ff38}
  - {url: grafana-deployment.yaml, sha256: 755b64591ac079441563c7f8808c5299d06875d320a1288576590e635979276d}
  - {url: grafana-prometheusRule.yaml, sha256: 3c0f8c0b009d86a3a802eeb00e92659a658b458b7858b85b7838faf0c0824d23}
  - {url: grafana-service.yaml, sha256: b265328320860125a66a226de71e7c1e08e3b03aed069daa40ab5b8d87871650}
  - {url: grafana-serviceAccount.yaml, sha256: c73872487c2b5ec28c306a58dd8c519107ce9e2edab31bf2ccc0c4bdc98657bf}
  - {url: grafana-serviceMonitor.yaml, sha256: 11e03c3ee44ba986226fbdc1d7eb550eff88c89920f7fd77574af106cb742cb9}
