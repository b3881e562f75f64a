# The JSON Schema of suite.yaml.
definitions:
  word: &word {type: string, minLength: 1}
  words: &words {type: [array, "null"], items: *word}
  entry: &entry {type: object, additionalProperties: false}
  values: &values
    type: [object, "null"]
    additionalProperties: {type: [string, integer, boolean], description: "a single value, in quotes if it is a fraction"}

<<: *entry
required: [version, program]
properties:
  version: {enum: [1], description: "1, which is the only version of this format"}
  title: *word
  program: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$", description: "a file's name without a folder, such as e2e.test"}
  download:
    <<: *entry
    required: [url]
    properties:
      url: &url {type: string, pattern: "^https?://", description: an https:// address}
      checksums: *url
      sha256: {type: string, pattern: "^[0-9A-Fa-f]{64}$", description: the 64 digits that sha256sum prints}
  arguments: *words
  env: *values
  settings: *values
  settingsSince: {type: [object, "null"], additionalProperties: *values}
  images: *words
  listImages: *words
  labels: *word
  skewLabels: *word
  focus: *word
  skip: *word
  serial: *word
  together: *word
  timeout: {type: string, description: "a time with its unit, such as 30m"}
  atOnce: {type: integer, minimum: 1, maximum: 64, description: a whole number from 1 to 64}
  knownFailures:
    type: [array, "null"]
    items:
      <<: *entry
      description: "an entry such as {test: creates slices, reason: It is too slow.}"
      required: [test, reason]
      properties: {test: *word, reason: *word, when: *values}
