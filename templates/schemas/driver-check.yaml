# The file that `kci driver check --config` takes.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [version]
properties:
  version: {enum: [1], description: "1, the only version so far"}
  parameters: {type: object, description: the map that a claim's config gives the driver}
  image: {type: string, minLength: 1, description: the name of an image that has sh}
  command: {type: string, minLength: 1, description: a command for sh that fails unless the device works}
