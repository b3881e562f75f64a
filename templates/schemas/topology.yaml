# `kci topology --schema` prints this as JSON.
$schema: http://json-schema.org/draft-07/schema#
title: A topology of kci
type: object
additionalProperties: false
required: [version, nodes]
properties:
  version: {enum: [1], description: "1, the only version so far"}
  nodes:
    description: a list of 1 to 32 nodes, which become node01, node02 and so on
    type: array
    minItems: 1
    maxItems: 32
    items:
      type: [object, "null"]
      additionalProperties: false
      properties:
        count: {type: integer, minimum: 1, maximum: 32, description: "the number of equal nodes, from 1 to 32"}
        cpus: {type: integer, minimum: 2, maximum: 128, description: "the number of CPUs, from 2 to 128"}
        memory: {type: [string, integer], description: a size such as 3G}
        numa: {type: integer, minimum: 1, maximum: 8, description: "the number of NUMA nodes, from 1 to 8"}
        provider: {type: string, description: "the provider of an older kubelet, such as k8s-1.33"}
        labels: {type: [object, "null"], description: "labels of the Node object, such as {tier: fast}"}
        devices:
          description: a list of up to 64 devices
          type: [array, "null"]
          maxItems: 64
          items:
            description: "a device such as {kind: gpu}"
            type: object
            additionalProperties: false
            required: [kind]
            properties:
              kind: {enum: [nvme, gpu, nic, vgpu]}
              count: {type: integer, minimum: 0, maximum: 64, description: "the number of equal devices, from 0 to 64"}
              numa: {type: integer, minimum: 0, maximum: 7, description: "the device's NUMA node, from 0 to 7"}
              switch:
                description: a name of up to 32 letters, digits and hyphens
                type: [string, integer]
                pattern: ^[A-Za-z0-9-]{1,32}$
              model: {type: string, description: "a model such as nvidia-t4, or the path of a model's file"}
              id: {type: string, description: 'a vendor and a device, such as "10de:1eb8"'}
              class: {type: string, description: 'four hexadecimal digits, such as "0302"'}
              attributes: {type: [object, "null"], description: "more attributes for kci's driver to publish, such as {tier: fast}"}
              size: {type: string, description: a size such as 1G}
              vfs: {type: integer, minimum: 1, maximum: 7, description: "the number of virtual functions, from 1 to 7"}
