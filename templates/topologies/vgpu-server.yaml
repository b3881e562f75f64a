# One node with one parent of mediated devices.
version: 1
nodes:
  - devices: [{kind: vgpu}]
