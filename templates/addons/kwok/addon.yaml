version: 1
title: KWOK
enabledBy: [{KUBEVIRT_DEPLOY_KWOK: true}]
# The release for which KubeVirt's performance tests write their stages.
release: v0.5.1
baseUrl: https://github.com/kubernetes-sigs/kwok/releases/download/${release}
manifests:
  - {url: kwok.yaml}
  - {url: stage-fast.yaml}
