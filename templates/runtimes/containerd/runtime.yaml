# The files in root/ are added to the node image, and those in dropins/ to the built-in drop-ins.
# `variables` fills the placeholders of templates/image/.
variables:
  RUNTIME_PACKAGES: containerd,runc
  RUNTIME_UNIT: containerd
  RUNTIME_SOCKET: unix:///run/containerd/containerd.sock
  # The path of an OCI archive follows it.
  RUNTIME_IMPORT: ctr --namespace k8s.io images import
  # Whether two of those commands may run at once: parallel or serial.
  RUNTIME_IMPORTS: parallel
# What a release or a user's folder brings, the daemon first.
programs: [containerd, containerd-shim-runc-v2, ctr]
# The packages have those programs too, for a provider that names no version.
inDebian: true
