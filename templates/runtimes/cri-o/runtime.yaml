# ../containerd/runtime.yaml explains the keys.
variables:
  RUNTIME_PACKAGES: conmon,crun,skopeo
  RUNTIME_UNIT: crio
  RUNTIME_SOCKET: unix:///run/crio/crio.sock
  RUNTIME_IMPORT: /usr/local/sbin/kci-load-archive
  RUNTIME_IMPORTS: serial
programs: [crio, pinns]
inDebian: false
