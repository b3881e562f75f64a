# One node with four GPUs, for which any QEMU will do.
version: 1
nodes:
  - devices: [{kind: gpu, count: 4}]
