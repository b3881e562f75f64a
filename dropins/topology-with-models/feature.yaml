# Its name makes it start after the module of the vGPUs.
when: {hasModels: true}
