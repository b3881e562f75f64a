# containerd 2 and CRI-O have NRI on already.
when: {runtimeUnit: containerd}
defaults: true
