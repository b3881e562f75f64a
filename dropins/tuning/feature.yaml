# Less work at start and at rest. docs/performance.md gives the effect and the price of each line.
defaults: true
node:
  kernelArguments:
    - init_on_alloc=0
    - nowatchdog
    - ${auditOff}
    - apparmor=0
    # Debian's list without SELinux, which would take AppArmor's place. With no policy loaded, it fails every KubeVirt VM.
    - lsm=landlock,lockdown,yama,integrity,apparmor,tomoyo,bpf,ipe
    - cryptomgr.notests
    - tsc=reliable
etcd:
  patch:
    spec:
      containers:
        - name: etcd
          livenessProbe: {periodSeconds: 120}
          readinessProbe: null
          startupProbe: null
apiServer:
  patch:
    spec:
      containers:
        - name: kube-apiserver
          livenessProbe: {periodSeconds: 120}
          readinessProbe: null
          startupProbe: null
controllerManager:
  flags:
    kube-api-qps: 200
    kube-api-burst: 300
  patch:
    spec:
      containers:
        - name: kube-controller-manager
          livenessProbe: {periodSeconds: 120}
          startupProbe: null
scheduler:
  patch:
    spec:
      containers:
        - name: kube-scheduler
          livenessProbe: {periodSeconds: 120}
          readinessProbe: null
          startupProbe: null
