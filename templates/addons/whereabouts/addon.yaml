version: 1
title: Whereabouts
release: v0.9.4
baseUrl: https://raw.githubusercontent.com/k8snetworkplumbingwg/whereabouts/${release}/doc/crds
manifests:
  - {url: whereabouts.cni.cncf.io_ippools.yaml, sha256: 8957e53f260e5ee0ad6560743d02c609ff21e15f6c3b23851971522b3bf6027a}
  - {url: whereabouts.cni.cncf.io_nodeslicepools.yaml, sha256: 30fa5262387a7e66e9fe4e8bc4968d8ec95d160667a3634bf53a91ed0b6b4c74}
  - {url: whereabouts.cni.cncf.io_overlappingrangeipreservations.yaml, sha256: 59ff31b1cbe8ff7732160f3f533a71884c4bb03b18d2aa48c97b0a2aadcc4cb0}
  - {url: daemonset-install.yaml, sha256: 5c4e4d528cb29f5b1ce0cda304485c6fc51e8187f2cced7c24df97e332803ab2}
  - {url: reconciler-deployment.yaml, sha256: 4201b8d320e04af66d23ec42df21a1b328c59af20bedda8e7eb300dd7ee651c4}
replaceImages:
  ghcr.io/k8snetworkplumbingwg/whereabouts:latest: ghcr.io/k8snetworkplumbingwg/whereabouts:${release}
