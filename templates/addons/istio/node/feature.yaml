when: {addon.cnao: true}
