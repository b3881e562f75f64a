# The node of KubeVirt's vGPU lane, whose T4 is a parent of mediated devices.
version: 1
nodes:
  - devices: [{kind: vgpu, model: nvidia-t4}]
