# Two nodes with every kind of device. test_topology.py knows where each one is.
version: 1
nodes:
  - numa: 2
    memory: 3G
    devices:
      - {kind: nvme, size: 20M}
      - {kind: gpu, numa: 0}
      - {kind: gpu, numa: 1, switch: a}
      - {kind: nic, numa: 1, switch: a, vfs: 2}
      - {kind: vgpu}
  - numa: 2
    memory: 2560M
    labels: {example.test/gpu.present: true, tier: 1.10}
    devices:
      - {kind: nic, vfs: 1}
      - {kind: gpu, count: 14}
      - {kind: gpu, numa: 1, count: 8}
      - {kind: gpu, numa: 1, switch: b, count: 7}
      - {kind: nvme, numa: 1, switch: b, size: 20M, count: 2}
