# An emulated CPU forgets its translated jumps at every context switch, so most of this is about switching less.
# docs/performance.md gives the price of each line.
when: {accel: tcg}
defaults: true
node:
  # Translated code is kept by address, so with random addresses every new process is translated afresh.
  kernelArguments: [highres=off, preempt=none, norandmaps]
etcd:
  flags: {heartbeat-interval: 1000, election-timeout: 5000, log-level: error}
  patch:
    spec:
      containers:
        - name: etcd
          env: &oneThread [{name: GOMAXPROCS, value: "1"}, {name: GOGC, value: "400"}]
apiServer:
  patch:
    spec:
      containers: [{name: kube-apiserver, env: [{name: GOGC, value: "400"}]}]
controllerManager:
  patch:
    spec:
      containers: [{name: kube-controller-manager, env: *oneThread}]
scheduler:
  patch:
    spec:
      containers: [{name: kube-scheduler, env: *oneThread}]
