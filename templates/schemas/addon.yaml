# The JSON Schema of addon.yaml.
definitions:
  text: &text {type: string}
  word: &word {type: string, minLength: 1}
  words: &words {type: [array, "null"], items: *word}
  conditions: &conditions
    type: object
    additionalProperties: {type: [string, number, boolean, "null"], description: a single value}
  entry: &entry {type: object, additionalProperties: false}
  conditional: &conditional {when: *conditions, unless: *conditions}
  list: &list {type: [array, "null"]}

<<: *entry
required: [version]
properties:
  version: {enum: [1], description: "1, which is the only version of this format"}
  title: *word
  release: *text
  enabledBy: {<<: *list, items: {<<: *conditions, minProperties: 1}}
  requires:
    <<: *entry
    properties:
      addons: *words
      disks: {<<: *list, items: {type: string, description: "a size with a unit, such as 30G"}}
      modules: {<<: *list, items: {type: string, pattern: "^[A-Za-z0-9_-]+$", description: a kernel module's name}}
  after: *words
  conflicts: *words
  baseUrl: *word
  manifests:
    <<: *list
    items:
      <<: *entry
      description: "an entry such as {url: https://example.com/operator.yaml}"
      required: [url]
      properties:
        <<: *conditional
        url: *word
        sha256: {type: string, pattern: "^[0-9A-Fa-f]{64}$", description: the 64 digits that sha256sum prints}
        chart:
          <<: *entry
          properties: {name: *word, path: *word, namespace: *word, values: {type: object}}
  namespace: *word
  patches:
    <<: *list
    items:
      <<: *entry
      required: [kind]
      properties:
        <<: *conditional
        kind: *word
        name: *word
        patch: {type: [object, array], description: "the fields to merge, or a list of JSON Patch operations"}
        remove: {type: boolean}
  replaceImages: {type: [object, "null"], additionalProperties: *word}
  images: *words
  ready:
    <<: *list
    items:
      <<: *entry
      required: [apiVersion, kind, name]
      properties:
        <<: *conditional
        apiVersion: *word
        kind: *word
        name: *word
        namespace: *word
        condition: *word
        status: *conditions
