when: {hasVgpus: true}
