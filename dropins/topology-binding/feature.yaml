# Its name makes it start after the feature `topology`, and before the cards get their functions.
when: {hasTopology: true, KUBEVIRTCI_BINDING: kernel}
