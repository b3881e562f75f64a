apiVersion: resource.k8s.io/${api}
kind: ResourceClaimTemplate
metadata: {name: nvme}
spec:
  spec: ${claimSpec}
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: nvme}
spec:
  runStrategy: Always
  template:
    spec:
      resourceClaims: ["${byTemplate}"]
      domain:
        memory: {guest: 256Mi}
        devices:
          disks: [{name: system, disk: {bus: virtio}}]
          hostDevices: [{name: nvme, claimName: nvme, requestName: nvme}]
      volumes:
        - name: system
          containerDisk: {image: "quay.io/kubevirt/alpine-container-disk-demo:v1.9.0"}
