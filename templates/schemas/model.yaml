type: object
additionalProperties: false
required: [version, id]
properties:
  version: {enum: [1], description: "1, the only version so far"}
  id: {type: string, description: 'a vendor and a device, such as "10de:1eb8"'}
  class: {type: string, description: 'four hexadecimal digits, such as "0302"'}
  memory: {type: [string, integer], description: a size such as 16G}
  driver:
    description: the name of a kernel driver, of up to 31 letters, digits, hyphens and underscores
    type: string
    pattern: ^[A-Za-z][A-Za-z0-9_-]{0,30}$
  labels: {type: [object, "null"], description: "labels of the Node object, such as {tier: fast}"}
  vgpuTypes:
    description: a list of up to 16 types
    type: [array, "null"]
    maxItems: 16
    items:
      description: "a type such as {name: nvidia-222, title: GRID T4-1B, instances: 16}"
      type: object
      additionalProperties: false
      required: [name, title, instances]
      properties:
        name:
          description: the driver's name, a hyphen, and up to 31 letters, digits, hyphens and underscores
          type: string
          pattern: ^[A-Za-z0-9_-]{3,63}$
        title:
          description: up to 63 letters, digits, spaces and ._()-
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9 ._()-]{0,62}$
        instances: {type: integer, minimum: 1, maximum: 32, description: "how many of it fit a parent, from 1 to 32"}
