# KubeVirt's tests pass the AC97 card to a VM, as they do the two HDA cards.
defaults: true
