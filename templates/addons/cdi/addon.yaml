version: 1
title: Containerized Data Importer
enabledBy: [{KUBEVIRT_DEPLOY_CDI: true}]
release: ${KUBEVIRT_CUSTOM_CDI_VERSION}
baseUrl: https://github.com/kubevirt/containerized-data-importer/releases/download/${release}
manifests:
  - {url: cdi-operator.yaml}
  - {url: cdi-cr.yaml}
images: ["quay.io/kubevirt/cdi-*"]
ready:
  - {apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, name: cdi, condition: Available}
