# Thin targets over scripts/. Paths stay relative, so the checkout may lie anywhere.
# KCI_CMAKE_ARGS adds CMake options.

BUILD := scripts/build.sh build -DCMAKE_CXX_FLAGS=-O1 $(KCI_CMAKE_ARGS) --
PYTEST := /usr/bin/python3 -m pytest

.PHONY: build cluster-up cluster-down test-setup test full-setup test-full test-nightly test-lanes test-suites test-releases
.PHONY: test-kvm soak bench bench-inputs sanitize sanitize-threads fuzz lint format package docs behaviours
.NOTPARALLEL:

build:
	@scripts/setup.sh build
	@$(BUILD) all

cluster-up:
	@scripts/setup.sh build
	@scripts/cluster-up.sh $(BUILD)

# No rebuild: a tree that does not compile must not keep a cluster alive.
cluster-down: $(if $(wildcard build/kci),,build)
	@cluster-up/down.sh

# Before the build, which looks for Catch2 when it is configured.
test-setup:
	@scripts/setup.sh build test
	@scripts/setup.sh registry

test: test-setup build
	@$(BUILD) unit-tests
	ctest --test-dir build --output-on-failure --no-tests=error
	$(PYTEST) tests/host
	$(PYTEST) tests/cluster -m smoke

# For the Helm that `setup.sh helm` puts there.
test-full test-suites bench-inputs: export PATH := $(PATH):$(CURDIR)/build/tools

full-setup: test-setup build
	@scripts/setup.sh sriov
	@scripts/setup.sh helm
	@$(BUILD) defective-driver

test-full: full-setup
	$(PYTEST) tests/cluster --whole-run --features

test-nightly:
	$(MAKE) --keep-going sanitize-threads test-lanes soak test-suites

test-lanes: test-setup build
	build/kci lane run tests/lanes.yaml

test-suites: full-setup
	$(PYTEST) tests/cluster --whole-run -m 'not kvm'

test-releases: test-setup build
	build/kci lane run tests/release-lanes.yaml

test-kvm: test-setup build
	$(PYTEST) --verbose tests/cluster -m kvm

soak: test-setup build
	build/kci lane run tests/soak.yaml

bench: test-setup build
	@$(BUILD) kci-bench
	build/kci-bench --output docs/benchmark

bench-inputs: test-setup build
	@scripts/setup.sh helm
	/usr/bin/python3 tests/bench/inputs.py build/kci docs/benchmark/inputs.md

sanitize: test-setup
	@scripts/build.sh build/sanitize -DCMAKE_CXX_FLAGS=-O0 -DKCI_SANITIZE=ON $(KCI_CMAKE_ARGS) -- unit-tests
	ctest --test-dir build/sanitize --output-on-failure --no-tests=error

# The runtime of GCC 12 cannot cope with the randomised addresses of newer kernels.
# TSan cannot see the locks inside Debian's gRPC, so the tests that call it are left out.
sanitize-threads: test-setup
	@scripts/build.sh build/threads -DCMAKE_CXX_FLAGS=-O0 -DKCI_SANITIZE_THREADS=ON $(KCI_CMAKE_ARGS) -- unit-tests
	setarch -R build/threads/driver-tests --filenames-as-tags '~[#dra_mode_test]~[#device_plugin_mode_test]'
	setarch -R ctest --test-dir build/threads --tests-regex cli-tests --output-on-failure --no-tests=error

fuzz:
	scripts/fuzz.sh

lint:
	@scripts/setup.sh build test lint
	@$(BUILD) kci_driver_wire
	scripts/lint.sh

format:
	@scripts/setup.sh lint
	scripts/lint.sh --format

package: build
	@scripts/setup.sh package
	cd build && cpack

docs: build
	build/kci manual settings >build/settings.md
	cp build/settings.md docs/settings.md
	build/kci topology --schema >docs/topology.schema.json

# After `make test-lanes`, or a run of some of its lanes.
behaviours:
	/usr/bin/python3 scripts/behaviour_table.py "$${ARTIFACTS:-_artifacts}" docs/behaviours.md
