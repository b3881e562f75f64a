# runc 1.1 copies itself for each container, so that the container cannot overwrite it, and an emulator translates each copy anew.
# It does without that if it runs from a sealed copy, which nobody can write to.
when: {runtimeUnit: containerd}
defaults: true
