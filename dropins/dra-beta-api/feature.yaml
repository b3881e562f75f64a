# The kubelets of 1.32 and 1.33 read claims through it, and so may a driver that was installed then.
when: {KUBEVIRTCI_DRA: true, draKeepsBetaApi: true}
apiServer:
  runtimeConfig:
    resource.k8s.io/v1beta1: true
