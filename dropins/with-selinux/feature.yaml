# The node image has the policy. As on kubevirtci's nodes, the control plane is not confined.
# Its name makes its kernel arguments follow those of `tuning`, and the last ones count.
when: {hasSelinux: true}
defaults: true
node:
  kernelArguments: ["lsm=landlock,lockdown,yama,integrity,selinux,bpf", "enforcing=${selinuxEnforces}"]
etcd: &unconfined
  patch:
    spec:
      securityContext:
        seLinuxOptions: {type: spc_t}
apiServer: *unconfined
controllerManager: *unconfined
scheduler: *unconfined
