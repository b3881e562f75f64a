version: 1
id: "10de:1eb8"
class: "0302"
memory: 16G
driver: nvidia
labels: {nvidia.com/gpu.present: "true"}
vgpuTypes:
  - {name: nvidia-222, title: GRID T4-1B, instances: 16}
  - {name: nvidia-223, title: GRID T4-2B, instances: 8}
