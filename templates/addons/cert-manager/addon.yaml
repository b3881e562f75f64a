version: 1
title: cert-manager
release: v1.19.4
manifests:
  - {url: "https://github.com/cert-manager/cert-manager/releases/download/${release}/cert-manager.yaml"}
