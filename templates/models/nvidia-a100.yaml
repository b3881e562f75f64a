# The SXM4 module with 40 GB.
version: 1
id: "10de:20b0"
class: "0302"
memory: 40G
driver: nvidia
labels: {nvidia.com/gpu.present: "true"}
