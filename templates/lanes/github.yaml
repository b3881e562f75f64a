name: ${name}
on: ${triggers}
permissions: {contents: read}
jobs:
  lane:
    name: ${{ matrix.name }}
    runs-on: ${runner}
    continue-on-error: ${{ matrix.optional }}
    timeout-minutes: ${{ matrix.minutes }}
    strategy:
      fail-fast: false
      max-parallel: ${atOnce}
      matrix:
        include: ${matrix}
    container:
      image: ${image}
      # For /dev/kvm, and for the namespaces in which a node image is built.
      options: --privileged --user root
    env:
      ARTIFACTS: /tmp/artifacts
      KUBEVIRTCI_CACHE_DIR: /var/cache/kci
    steps:
      - uses: actions/checkout@v6
      # A warm entry suits only one kci, QEMU and CPU.
      - name: Identify kci and the CPU
        id: identify
        run: |
          mkdir -p ${actionsCache}
          {
            echo "kci=$(sha256sum <"$(command -v kci)" | cut -c -16)"
            echo "host=$({ grep -m 1 '^model name' /proc/cpuinfo; uname -r; qemu-img --version; } | sha256sum | cut -c -8)"
          } >>"$GITHUB_OUTPUT"
      - name: Cache the node image and the warm entry
        id: cache
        uses: actions/cache@v5
        with:
          path: ${actionsCache}
          key: kci-${{ matrix.image }}-${{ steps.identify.outputs.kci }}-${{ steps.identify.outputs.host }}-${{ matrix.settings }}
          restore-keys: kci-${{ matrix.image }}-${{ steps.identify.outputs.kci }}-
      - name: Run the lane
        run: exec kci lane run "$LANE_FILE" "$LANE" ${{ matrix.flags }}${push}
        env:
          LANE_FILE: ${file}
          LANE: ${{ matrix.lane }}
          KUBEVIRTCI_WARM: "true"
          KUBEVIRTCI_CACHE_FROM: ${cacheFrom}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: ${{ matrix.name }}
          path: /tmp/artifacts
