name: ${name}
on:
  pull_request: {}
  workflow_dispatch: {}
permissions: {contents: read}
jobs:
  lane:
    name: ${{ matrix.lane }}
    runs-on: ubuntu-latest
    timeout-minutes: ${{ matrix.minutes }}
    strategy:
      fail-fast: false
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
      - name: Identify kci
        id: kci
        run: echo "digest=$(sha256sum <"$(command -v kci)" | cut -c -16)" >>"$GITHUB_OUTPUT"
      # Warm entries are left out: they hold a cluster's CA, and suit only one CPU model.
      - name: Cache the node image
        uses: actions/cache@v5
        with:
          path: /var/cache/kci/images
          key: kci-${{ matrix.image }}-${{ steps.kci.outputs.digest }}
      - name: Run the lane
        run: exec kci lane run "$LANE_FILE" "$LANE"
        env:
          LANE_FILE: ${file}
          LANE: ${{ matrix.lane }}
          KUBEVIRTCI_WARM: "${warm}"
          KUBEVIRTCI_CACHE_FROM: ${cacheFrom}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: ${{ matrix.lane }}
          path: /tmp/artifacts
