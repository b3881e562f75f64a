# The JSON Schema of a feature's settings. Null is allowed throughout, since an unset placeholder leaves it.
definitions:
  switch: &switch {type: [boolean, "null"]}
  scalar: &scalar {type: [string, number, boolean, "null"], description: a single value}
  switches: &switches {type: [object, "null"], additionalProperties: *switch}
  scalars: &scalars {type: [object, "null"], additionalProperties: *scalar}
  text: &text {type: [string, "null"]}
  texts: &texts {type: [object, "null"], additionalProperties: *text}
  words: &words {type: [array, "null"], items: *text}
  containers: &containers
    type: [array, "null"]
    items: {properties: {command: *words, args: *words, env: {type: [array, "null"], items: {properties: {name: *text, value: *text}}}}}
  # The places of a pod where a number or a switch is often typed, and kubeadm takes only text.
  patch: &patch
    type: [object, "null"]
    properties:
      metadata: {properties: {labels: *texts, annotations: *texts}}
      spec: {properties: {containers: *containers, initContainers: *containers}}
  section: &section {type: [object, "null"], additionalProperties: false}
  component: &component
    flags: *scalars
    featureGates: *switches
    patch: *patch
    mounts:
      type: [array, "null"]
      items: {type: [string, "null"], pattern: "^/", description: an absolute path in the node}

<<: *section
properties:
  when: *scalars
  defaults: *switch
  workersOnly: *switch
  apiServer: {<<: *section, properties: {<<: *component, runtimeConfig: *switches}}
  controllerManager: {<<: *section, properties: *component}
  scheduler: {<<: *section, properties: *component}
  etcd: {<<: *section, properties: {flags: *scalars, patch: *patch}}
  kubelet: {<<: *section, properties: {flags: *scalars, featureGates: *switches}}
  node:
    <<: *section
    properties:
      kernelArguments: {type: [array, "null"], items: *scalar}
      modules: {type: [array, "null"], items: {type: [string, "null"]}}
      sysctls: *scalars
