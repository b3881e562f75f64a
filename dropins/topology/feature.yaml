when: {hasTopology: true}
