# The JSON Schema of a kubelet drop-in. Each field of kubelet-fields.yaml gets the rule of its group.
# `parsedAs` is kci's own keyword, for a text that the kubelet parses further.
definitions:
  boolean: &boolean {type: [boolean, "null"]}
  # Not `integer`, because the kubelet also reads 50.0.
  int32: &int32 {type: [number, "null"], multipleOf: 1, minimum: -2147483648, maximum: 2147483647}
  int64: &int64 {<<: *int32, minimum: -9223372036854775808, maximum: 9223372036854775807}
  count: &count {<<: *int32, minimum: 0}
  positive: {<<: *count, minimum: 1}
  port: {<<: *count, maximum: 65535}
  percent: {<<: *count, maximum: 100}
  bit: {<<: *count, maximum: 31}
  text: &text {type: [string, "null"]}
  duration: &duration {<<: *text, parsedAs: duration, description: "a duration with its unit, such as 30s"}
  quantity: &quantity {<<: *text, parsedAs: quantity, description: 'an amount such as 500m, 2Gi or, in quotes, "1"'}
  list: &list {type: [array, "null"]}
  texts: &texts {<<: *list, items: *text}
  map: &map {type: [object, "null"]}
  textMap: {<<: *map, additionalProperties: *text}
  reservation:
    <<: *map
    additionalProperties: false
    properties: {cpu: *quantity, memory: *quantity, ephemeral-storage: *quantity, pid: *quantity}
  thresholds:
    <<: *map
    additionalProperties: false
    properties:
      memory.available: &threshold
        {<<: *text, parsedAs: threshold, description: 'a share such as 10%, or an amount such as 100Mi or, in quotes, "1000"'}
      allocatableMemory.available: *threshold
      nodefs.available: *threshold
      nodefs.inodesFree: *threshold
      imagefs.available: *threshold
      imagefs.inodesFree: *threshold
      containerfs.available: *threshold
      containerfs.inodesFree: *threshold
      pid.available: *threshold
properties:
  featureGates: {<<: *map, additionalProperties: *boolean}
  oomScoreAdj: {<<: *int32, minimum: -1000, maximum: 1000}
  nodeStatusMaxImages: {<<: *int32, minimum: -1}
  containerLogMaxFiles: {<<: *int32, minimum: 2}
  containerLogMaxSize: *quantity
  podPidsLimit: *int64
  maxOpenFiles: {<<: *int64, minimum: 0}
  memoryThrottlingFactor: {type: [number, "null"], exclusiveMinimum: 0, maximum: 1, description: a number above 0 and up to 1}
  reservedSystemCPUs: {<<: *text, parsedAs: cpus, description: 'a list of CPUs in quotes, such as "0" or "0-1,4"'}
  evictionSoftGracePeriod: {<<: *map, additionalProperties: *duration}
  evictionMinimumReclaim: {<<: *map, additionalProperties: *text}
  staticPodURLHeader: {<<: *map, additionalProperties: *texts}
  authentication:
    <<: *map
    properties:
      x509: {<<: *map, properties: {clientCAFile: *text}}
      webhook: {<<: *map, properties: {enabled: *boolean, cacheTTL: *duration}}
      anonymous: {<<: *map, properties: {enabled: *boolean}}
  authorization:
    <<: *map
    properties:
      mode: {enum: [Webhook, AlwaysAllow, "", null]}
      webhook: {<<: *map, properties: {cacheAuthorizedTTL: *duration, cacheUnauthorizedTTL: *duration}}
  logging:
    <<: *map
    properties:
      format: {enum: [text, json, "", null]}
      flushFrequency: {<<: *duration, type: [string, integer, "null"]}
      verbosity: *count
      vmodule: {<<: *list, items: {<<: *map, properties: {filePattern: *text, verbosity: *count}}}
      options: *map
  tracing: {<<: *map, properties: {endpoint: *text, samplingRatePerMillion: {<<: *count, maximum: 1000000}}}
  crashLoopBackOff: {<<: *map, properties: {maxContainerRestartPeriod: *duration}}
  userNamespaces: {<<: *map, properties: {idsPerPod: *int64}}
  shutdownGracePeriodByPodPriority: {<<: *list, items: {<<: *map, properties: {priority: *int32, shutdownGracePeriodSeconds: *int64}}}
  reservedMemory:
    <<: *list
    items: {<<: *map, properties: {numaNode: *count, limits: {<<: *map, additionalProperties: {<<: *quantity, type: [string, number]}}}}
  registerWithTaints:
    <<: *list
    items: {<<: *map, required: [key], properties: {key: *text, value: *text, effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute]}}}
  # The kubelet does not start with any other spelling of these.
  cgroupDriver: {enum: [systemd, cgroupfs, "", null]}
  configMapAndSecretChangeDetectionStrategy: {enum: [Get, Cache, Watch, "", null]}
  cpuManagerPolicy: {enum: [none, static, "", null]}
  enforceNodeAllocatable:
    <<: *list
    items: {enum: [pods, none, kube-reserved, system-reserved, kube-reserved-compressible, system-reserved-compressible]}
  hairpinMode: {enum: [promiscuous-bridge, hairpin-veth, none, "", null]}
  memoryManagerPolicy: {enum: [None, Static, "", null]}
  memorySwap: {<<: *map, properties: {swapBehavior: {enum: [NoSwap, LimitedSwap, "", null]}}}
  tlsMinVersion: {enum: [VersionTLS10, VersionTLS11, VersionTLS12, VersionTLS13, "", null]}
  topologyManagerPolicy: {enum: [none, best-effort, restricted, single-numa-node, "", null]}
  topologyManagerScope: {enum: [container, pod, "", null]}
