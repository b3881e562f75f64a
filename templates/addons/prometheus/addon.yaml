version: 1
title: Prometheus
enabledBy: [{KUBEVIRT_DEPLOY_PROMETHEUS: true}]
# Without the release's NetworkPolicies, which would shut out the node port, and its budgets, which would block a drain.
release: v0.18.0
baseUrl: https://raw.githubusercontent.com/prometheus-operator/kube-prometheus/${release}/manifests
manifests:
  - {url: setup/0alertmanagerConfigCustomResourceDefinition.yaml, sha256: d7c203e0e2fc6b00736a95637f39ae7df1873aebbf48a03d9e18f5a4b6d020b1}
  - {url: setup/0alertmanagerCustomResourceDefinition.yaml, sha256: fda6edbff1621451af5538624cc73c376f4ad2e4c772a246356355b4e185b76c}
  - {url: setup/0podmonitorCustomResourceDefinition.yaml, sha256: 8b11480268f6bde4413b4e7329859bdd6c78b20f5916dac0d388566920d5fe39}
  - {url: setup/0probeCustomResourceDefinition.yaml, sha256: 283b380763a68474405f874c12532190e2ec9474226b40474dbd9b00730a24a8}
  - {url: setup/0prometheusCustomResourceDefinition.yaml, sha256: f6a6df3da95574cb2ca9bdf63f0a4fcae4ace73dfbf20f60b9bb71639dbd67b0}
  - {url: setup/0prometheusagentCustomResourceDefinition.yaml, sha256: 5b992e30a7bc377e35c761a68e5092ce8a29f1b8cdeaf0c2d69b1c4f6e5794ce}
  - {url: setup/0prometheusruleCustomResourceDefinition.yaml, sha256: f415488dee5197944ef9dd66b31ca2adeb23a1026f82b85a85748df5191fc70b}
  - {url: setup/0scrapeconfigCustomResourceDefinition.yaml, sha256: 8c6ea4f7925fcb0b360d1fb3517c6b89bb480ba877f9eb9200dd1e6d125bd82f}
  - {url: setup/0servicemonitorCustomResourceDefinition.yaml, sha256: 7de62ca93f40120970cc2d6a429da2f2e0a7129a14b31f2a7c507d2190771661}
  - {url: setup/0thanosrulerCustomResourceDefinition.yaml, sha256: fb41ee70a22d39c902a50523d9d32f4d4dfd7fee0ccfebdf5f2221eabfe23232}
  - {url: setup/namespace.yaml, sha256: b1203a107dad0d01d2024178b2006f0d3bad911202d1fe0e9474ec822066ac7f}
  - {url: prometheusOperator-clusterRole.yaml, sha256: a1e64fa61e3319d80ee665cf38cfe2c1fa63540b78f59a1eb2d1e82459a41e19}
  - {url: prometheusOperator-clusterRoleBinding.yaml, sha256: 4b605d8c19995747a50cbaf7145f7759b72c812f9f86040a368f4f99c1af216a}
  - {url: prometheusOperator-deployment.yaml, sha256: 1ce298e2ee11d54e3dd6c3e4feae563f09c72e12eb4305ea56432bf9611b91fd}
  - {url: prometheusOperator-prometheusRule.yaml, sha256: 71e75d269449dd37fd8fb1c531fea7985b425cbff2221401e8a03b6839c27c37}
  - {url: prometheusOperator-service.yaml, sha256: dc9858433a31e24c7d701b848097a807659e34c44ab0bd2df8b4ee83070f71b9}
  - {url: prometheusOperator-serviceAccount.yaml, sha256: 39d053792f1e88b45994b4ca91645102d078e3ee4aaa2dd47a437619bed9ccd4}
  - {url: prometheusOperator-serviceMonitor.yaml, sha256: 517b47303c6ff3b26ad6423c95ddf8a442d93c7ff4a15c5cfea2b877453d168d}
  - {url: prometheus-clusterRole.yaml, sha256: c21b6a00e1caa114d029306babeff10f2eeb0fabc663f6ac37005ee62e8932bb}
  - {url: prometheus-clusterRoleBinding.yaml, sha256: a88a673ac17f56618a039e2ac47e7a1b038bd06af047436fda3f2ce077e0a328}
  - {url: prometheus-prometheus.yaml, sha256: 661c1e86d16de5be239870e17a53e2629a957f5a70645d6ca0ff75ee8ec41c09}
  - {url: prometheus-prometheusRule.yaml, sha256: fa545d1f7ee18b323a897a988b3ed54df8f52f4eef5a1634b598cf6c7120502f}
  - {url: prometheus-roleBindingConfig.yaml, sha256: e645ac8489f730d87dae30217a4949ef688f49e05e504d212b0f3e150f8d0d0b}
  - {url: prometheus-roleBindingSpecificNamespaces.yaml, sha256: 85a4cab9e8e045fbe0ee7742cf090ab86468fd88dbde637e26fdcc6eb437dfb2}
  - {url: prometheus-roleConfig.yaml, sha256: 47851a924b6f46e36cff37e86bd688a8b097bd1c5a24ffef79a790029711e3c3}
  - {url: prometheus-roleSpecificNamespaces.yaml, sha256: c4542cc9cbe0e840191cda9c3523b31195c5541bc9c1e5c8301e9136b95a3229}
  - {url: prometheus-service.yaml, sha256: 3d646544c36240cfdb46a75348075ea4d1df9123532bdf093a8f8a02b2782d4d}
  - {url: prometheus-serviceAccount.yaml, sha256: 38b15e52e58131f918fa1d68199bba90a680ee43ee3c35f3197b89db7e789166}
  - {url: prometheus-serviceMonitor.yaml, sha256: 360014f28171a84b3506f50fb716cd33927496ac29bf4efa3dc055e174e05411}
  - {url: kubeStateMetrics-clusterRole.yaml, sha256: 1c98679658682d6b8e1a1965ca7bb6224260742aa9ef150db65c7cb308eaff67}
  - {url: kubeStateMetrics-clusterRoleBinding.yaml, sha256: 4c5c9b58147cf953a1092a950b355db8b6b7b31c02229b6b22c8751a529e8fe8}
  - {url: kubeStateMetrics-deployment.yaml, sha256: 4019e3beab58ad783348b0bd8f69551cfc6d2ce11726ef34c6b00b8b88df0dbe}
  - {url: kubeStateMetrics-prometheusRule.yaml, sha256: 7f1526179e411329db33d5644d1672f93f1f942895f8f738e244e6b8533ec144}
  - {url: kubeStateMetrics-service.yaml, sha256: feb4f5fa80710a34ed069de091ac4073e56ac04f07693c1325b83332a9b291aa}
  - {url: kubeStateMetrics-serviceAccount.yaml, sha256: 2502e898bed1ee62fd4af4107d65355126213b14ad36d19ac861d898a760c513}
  - {url: kubeStateMetrics-serviceMonitor.yaml, sha256: 15e26fd7028b435be81c89a1f01680b659bc01aceeae21e1fcef192a6ece5356}
  - {url: nodeExporter-clusterRole.yaml, sha256: 982afa5f5c73330d39b5241e90b025549c601a952909424a8be0ab8dd8f3ad52}
  - {url: nodeExporter-clusterRoleBinding.yaml, sha256: 185b2f61f37a0f3d0da6088a25c31d7fb83533eaab0a991d1e45711654546532}
  - {url: nodeExporter-daemonset.yaml, sha256: 3be7db37660cc5b6205d749240842866d5605343fb58a2178c29ced15b829776}
  - {url: nodeExporter-prometheusRule.yaml, sha256: 5822dd3127cb2fcd51d79295a9d548e950aae93ec6a9708853ececfad4d841f2}
  - {url: nodeExporter-service.yaml, sha256: b02d68dac362aa748a3402c111a9ea0e51517cae8de5805dbacc1314449e536d}
  - {url: nodeExporter-serviceAccount.yaml, sha256: 6e8c02c40a8e26b239940eb64e747410936f20b409daae10ed58b4dfb34a9249}
  - {url: nodeExporter-serviceMonitor.yaml, sha256: e7bffd05881c73dfae911166ea401e5ca91ad0884849a9247a8974428a6f18db}
  - {url: kubernetesControlPlane-serviceMonitorApiserver.yaml, sha256: c9da3b711903f70d386a8c6adad5cbead1f56987ed1f203f1ee71579b435980c}
  - {url: kubernetesControlPlane-serviceMonitorCoreDNS.yaml, sha256: a4c9f4d7ca3298c04c73ab105f03fb5422c05cd37fa072373170abf4b8640450}
  - {url: kubernetesControlPlane-serviceMonitorKubeControllerManager.yaml, sha256: 95dee25218a9886e938861de05a51dd56310f0871d891f6bf7ce8517644491b2}
  - {url: kubernetesControlPlane-serviceMonitorKubeScheduler.yaml, sha256: 3e00fc58c019976b063814f3152f20fe09a0dbe2b635a4d737044a14bf0e12e2}
  - {url: kubernetesControlPlane-serviceMonitorKubelet.yaml, sha256: d5df62f38aee95e064f0c07a55b72e5e60f454a6b59a857117fec40b7d55cc76}
patches:
  - {kind: Prometheus, patch: {spec: {replicas: 1}}}
images: ["quay.io/prometheus/prometheus:*", "quay.io/prometheus-operator/prometheus-config-reloader:*"]
ready:
  - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, namespace: monitoring, name: k8s, condition: Available}
