# What `kci examples NAME` prints. `devices` is a claim's, as resource.k8s.io/v1 spells it. Each of `pods` is a command.
# With `resource`, the example also works in device-plugin mode, and without `devices` it asks for that alone.
gpu:
  about: A pod drives a GPU.
  kinds: [gpu]
  resource: gpu
  devices:
    requests: [&gpu {name: gpu, exactly: {deviceClassName: gpu.kubevirt.io}}]
  pods: [&probe [device-probe]]
nic:
  about: Two pods pass frames between their virtual functions, which they drive through VFIO.
  kinds: [nic]
  resource: nic
  devices:
    requests: [&nic {name: nic, exactly: {deviceClassName: nic.kubevirt.io}}]
  pods: &peers [[device-probe, --peer], [device-probe, --peer]]
nic-interface:
  about: Two pods each get a virtual function as their interface net1, and pass frames on VLAN 100.
  kinds: [nic]
  devices:
    requests: [*nic]
    config:
      - opaque: {driver: "${nicDriver}", parameters: {kind: NicConfig, handover: interface, name: net1, vlan: 100}}
  pods: *peers
vgpu:
  about: A pod writes and reads the memory of a vGPU, which is made for it.
  kinds: [vgpu]
  resource: vgpu
  devices:
    requests: [&vgpu {name: vgpu, exactly: {deviceClassName: vgpu.kubevirt.io}}]
  pods: [*probe]
aligned:
  about: A pod gets a GPU and a virtual function that are under one PCIe root.
  kinds: [gpu, nic]
  devices:
    requests: [*gpu, *nic]
    constraints: [{matchAttribute: resource.kubernetes.io/pcieRoot}]
  pods: [*probe]
partitions:
  about: Two large vGPUs use up their parent. With one parent, the third pod waits until you delete another.
  kinds: [vgpu]
  gate: DRAPartitionableDevices
  devices:
    requests:
      - name: vgpu
        exactly:
          deviceClassName: vgpu.kubevirt.io
          selectors: [{cel: {expression: 'device.attributes["pci.resource.kubevirt.io"].type == "large"'}}]
  pods: [&hold [device-probe, --hold], *hold, *hold]
taints:
  about: A pod holds a GPU. `kci device fail` taints the GPU, which evicts the pod.
  kinds: [gpu]
  gate: DRADeviceTaints
  devices: {requests: [*gpu]}
  pods: [*hold]
capacity:
  about: Two pods each take 16Mi of one shared device, and each gets a vGPU of that size.
  kinds: [vgpu]
  gate: DRAConsumableCapacity
  devices:
    requests:
      - name: vgpu
        exactly:
          deviceClassName: vgpu.kubevirt.io
          selectors: [{cel: {expression: 'device.attributes["pci.resource.kubevirt.io"].type == "shared"'}}]
          capacity: {requests: {memory: 16Mi}}
  pods: [*hold, *hold]
prioritized:
  about: Each pod gets a GPU if one is free, and otherwise a disk.
  kinds: [gpu]
  gate: DRAPrioritizedList
  onFrom: 34
  devices:
    requests:
      - name: best
        firstAvailable:
          - {name: gpu, deviceClassName: gpu.kubevirt.io}
          - {name: disk, deviceClassName: pci.kubevirt.io}
  pods: [*hold, *hold]
binding:
  about: The scheduler binds the pod only once the driver has attached its GPU. `kci device fault bind delay` holds that up.
  kinds: [gpu]
  gate: DRADeviceBindingConditions
  devices: {requests: [*gpu]}
  pods: [*probe]
extended-resource:
  about: A pod asks for a GPU in its limits, and the scheduler makes the claim.
  kinds: [gpu]
  gate: DRAExtendedResource
  resource: gpu
  pods: [*probe]
