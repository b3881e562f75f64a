version: 1
title: Containerized Data Importer
enabledBy: [{KUBEVIRT_DEPLOY_CDI: true}]
release: ${KUBEVIRT_CUSTOM_CDI_VERSION}
baseUrl: https://github.com/kubevirt/containerized-data-importer/releases/download/${release}
manifests:
  - {url: cdi-operator.yaml}
  - {url: cdi-cr.yaml}
patches:
  # The usual certificates last a day, and a saved cluster would not renew them in time.
  - kind: CDI
    patch:
      spec:
        certConfig:
          ca: {duration: 17520h, renewBefore: 720h}
          server: {duration: 8760h, renewBefore: 720h}
  - kind: CDI
    when: {KUBEVIRT_CUSTOM_CDI_VERSION: v1.66.0}  # old releases refuse this field
    patch: {spec: {certConfig: {client: {duration: 8760h, renewBefore: 720h}}}}
images: ["quay.io/kubevirt/cdi-*"]
ready:
  - {apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI, name: cdi, condition: Available}
