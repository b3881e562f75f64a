version: 1
title: NetworkPolicy enforcement
requires: {modules: [br_netfilter, nfnetlink_queue, nft_queue]}
release: v1.1.1
baseUrl: https://raw.githubusercontent.com/kubernetes-sigs/kube-network-policies/${release}
manifests:
  - {url: install.yaml, sha256: 5491e0364d32e74807bc80abcf4264a2e9b9a98c6d4a96cf55dc7770fae1aa19}
patches:
  # It does without NRI, which a drop-in or an earlier kci may have left off.
  - kind: DaemonSet
    patch: [{op: add, path: /spec/template/spec/containers/0/args/-, value: --disable-nri}]
