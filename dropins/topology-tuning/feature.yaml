# The NUMA nodes are equally far from everything, so the page faults that find a page's best node only cost time.
when: {hasTopology: true}
defaults: true
node:
  kernelArguments: [numa_balancing=disable]
