# `emulation` lets each heap grow to five times what it holds, so a hundred large objects would use up the node's memory.
when: {accel: tcg}
defaults: true
etcd:
  patch: {spec: {containers: [{name: etcd, env: &tenth [{name: GOMEMLIMIT, value: "${tenthOfMemory}"}]}]}}
apiServer:
  patch: {spec: {containers: [{name: kube-apiserver, env: [{name: GOMEMLIMIT, value: "${thirdOfMemory}"}]}]}}
controllerManager:
  patch: {spec: {containers: [{name: kube-controller-manager, env: *tenth}]}}
scheduler:
  patch: {spec: {containers: [{name: kube-scheduler, env: *tenth}]}}
