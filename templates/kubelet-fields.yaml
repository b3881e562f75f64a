# The top-level fields of KubeletConfiguration that have no rule of their own in schemas/kubelet.yaml, by type.
boolean: [enableServer, rotateCertificates, serverTLSBootstrap, enableDebuggingHandlers, enableContentionProfiling,
  cgroupsPerQOS, singleProcessOOMKill, runOnce, cpuCFSQuota, serializeImagePulls, mergeDefaultEvictionSettings,
  enableControllerAttachDetach, protectKernelDefaults, makeIPTablesUtilChains, failSwapOn, kernelMemcgNotification,
  enableSystemLogHandler, enableSystemLogQuery, enableProfilingHandler, enableDebugFlagsHandler, seccompDefault,
  registerNode, localStorageCapacityIsolation, failCgroupV1]
int32: [evictionMaxPodGracePeriod]
count: [registryPullQPS, registryBurst, eventRecordQPS, eventBurst, nodeLeaseDurationSeconds, maxPods, kubeAPIQPS,
  kubeAPIBurst, podsPerCore]
positive: [maxParallelImagePulls, containerLogMaxWorkers]
port: [port, readOnlyPort, healthzPort]
percent: [imageGCHighThresholdPercent, imageGCLowThresholdPercent]
bit: [iptablesMasqueradeBit, iptablesDropBit]
duration: [syncFrequency, fileCheckFrequency, httpCheckFrequency, streamingConnectionIdleTimeout,
  nodeStatusUpdateFrequency, nodeStatusReportFrequency, imageMinimumGCAge, imageMaximumGCAge, volumeStatsAggPeriod,
  cpuManagerReconcilePeriod, runtimeRequestTimeout, cpuCFSQuotaPeriod, evictionPressureTransitionPeriod,
  containerLogMonitorInterval, shutdownGracePeriod, shutdownGracePeriodCriticalPods]
text: [apiVersion, kind, staticPodPath, podLogsDir, staticPodURL, address, tlsCertFile, tlsPrivateKeyFile,
  imagePullCredentialsVerificationPolicy, healthzBindAddress, clusterDomain, kubeletCgroups, systemCgroups, cgroupRoot,
  podCIDR, resolvConf, contentType, showHiddenMetricsForVersion, systemReservedCgroup, kubeReservedCgroup,
  volumePluginDir, providerID, containerRuntimeEndpoint, imageServiceEndpoint, memoryReservationPolicy]
texts: [tlsCipherSuites, preloadedImagesVerificationAllowlist, clusterDNS, allowedUnsafeSysctls]
textMap: [cpuManagerPolicyOptions, topologyManagerPolicyOptions, qosReserved, defaultPodSysctls]
reservation: [systemReserved, kubeReserved]
thresholds: [evictionHard, evictionSoft]
list: [tlsCurvePreferences]
