version: 1
id: "1002:740f"
class: "0380"
memory: 64G
driver: amdgpu
labels: {feature.node.kubernetes.io/amd-gpu: "true"}
