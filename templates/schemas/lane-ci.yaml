# The key `ci` of a lane file.
type: object
properties:
  ci:
    type: [object, "null"]
    additionalProperties: false
    properties:
      triggers:
        description: a list of pull-request, push and manual
        type: array
        minItems: 1
        items: {enum: [pull-request, push, manual]}
      branches:
        description: "a list of branches' names, such as [main]"
        type: array
        minItems: 1
        items: {type: string, minLength: 1, description: "a branch's name, in quotes if it is a number"}
      schedule:
        description: 'five fields of cron, such as "0 3 * * *"'
        type: string
        pattern: '^[-0-9A-Za-z*,/]+( +[-0-9A-Za-z*,/]+){4}$'
      runner:
        description: "a label of GitHub's runners, or a list of them"
        type: [string, array]
        minLength: 1
        minItems: 1
        items: {type: string, minLength: 1}
      nodeSelector:
        description: "labels of nodes, such as {pool: metal}"
        type: object
        additionalProperties: {type: string, description: a text in quotes}
      concurrency: {type: integer, minimum: 1, maximum: 256, description: "the number of jobs at once, from 1 to 256"}
