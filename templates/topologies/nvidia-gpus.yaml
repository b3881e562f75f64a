# One node with two GPUs that pass for NVIDIA's T4.
version: 1
nodes:
  - devices: [{kind: gpu, model: nvidia-t4, count: 2}]
