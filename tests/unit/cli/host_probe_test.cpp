#include "devices/host/vfio_access.hpp"
#include "helpers.hpp"
#include "image/driver_layer.hpp"
#include "lifecycle/warm_cache.hpp"
#include "store/saved_image.hpp"
#include "vm/allowance.hpp"
#include "vm/kvm.hpp"

using namespace kci;

namespace {

HostFacts kvm_host() {
    HostFacts host = roomy_host();
    host.accel = Accel::kvm;
    host.kernel = "6.12.1";
    return host;
}

struct ScriptedQemu : ScratchFolder {
    [[nodiscard]] KvmTrial trial_of(const std::string& script) const {
        write_file(path / "qemu", "#!/bin/sh\n" + script, 0700);
        return try_kvm(path / "qemu");
    }
};

}  // namespace

TEST_CASE_METHOD(ScratchFolder, "each obstacle to KVM has its own remedy") {
    write_file(path / "kvm", "");
    CHECK(kvm_obstacle({"fpu", "svm"}, path / "kvm").empty());
    CHECK_THAT(kvm_obstacle({"fpu"}, path / "kvm"), has_text("neither vmx nor svm"));
    CHECK_THAT(kvm_obstacle({"vmx"}, path / "absent"), has_text("does not exist"));
    // Not even root can open a folder for writing.
    CHECK_THAT(kvm_obstacle({"vmx"}, path), has_text("join the group"));
}

TEST_CASE_METHOD(ScriptedQemu, "a test guest that fails says why, and one that runs tells its clock") {
    CHECK_THAT(trial_of("echo 'qemu: warning: no svm' >&2; echo 'qemu: failed to set MSR' >&2; exit 1").obstacle,
               has_text("status 1: qemu: failed to set MSR"));
    CHECK_THAT(trial_of(R"(echo 'KVM internal error' >&2; echo '{"event": "STOP"}'; exec sleep 100)").obstacle,
               has_text("it stopped: KVM internal error"));
    const KvmTrial good = trial_of(R"(echo '{"return": {}}'; echo '{"return": 2994374000}')");
    CHECK(good.obstacle.empty());
    CHECK(good.tsc_hz == 2'994'400'000);
}

TEST_CASE("nodes get an invariant clock only together with its frequency") {
    HostFacts host = kvm_host();
    CHECK(plan_for({}, {}, {}, host).guest.machine.cpu_model == "host");
    host.invariant_tsc_hz = 2'994'400'000;
    CHECK(plan_for({}, {}, {}, host).guest.machine.cpu_model == "host,+invtsc,tsc-frequency=2994400000");
}

TEST_CASE("an emulated CPU offers virtualisation only when it is asked to") {
    CHECK_THAT(plan_for({}).guest.machine.cpu_model, !has_text("svm"));
    CHECK_THAT(plan_for({{"KUBEVIRTCI_NESTED", "true"}}).guest.machine.cpu_model, has_text("+svm,+npt"));
}

TEST_CASE("memory that was saved under KVM is not restored where KVM offers something else") {
    const auto key_on = [](const HostFacts& host) {
        return warm_traits(plan_for({}, {}, {}, host), {.facts = {.variables = Json::object()}}, host).key();
    };
    HostFacts nesting = kvm_host(), updated = kvm_host(), emulating = roomy_host();
    nesting.kvm_nests = emulating.kvm_nests = true;
    updated.kernel = emulating.kernel = "6.12.2";
    CHECK(key_on(nesting) != key_on(kvm_host()));
    CHECK(key_on(updated) != key_on(kvm_host()));
    CHECK(key_on(emulating) == key_on(roomy_host()));
    // A snapshot cannot be made again, so it is given up only if its guest could miss something.
    CHECK(MemoryHost::of(nesting).runs_memory_of(MemoryHost::of(updated), {.cpu_model = "host"}));
    CHECK_FALSE(MemoryHost::of(updated).runs_memory_of(MemoryHost::of(nesting), {.cpu_model = "host"}));
}

TEST_CASE("with a named CPU model, hosts of two kinds share a warm entry") {
    const auto key_on = [](const HostFacts& host, const std::string& model) {
        const Plan plan = plan_for({{"KUBEVIRTCI_CPU_MODEL", model}}, {}, {}, host);
        return warm_traits(plan, {.facts = {.variables = Json::object()}}, host).key();
    };
    HostFacts other = kvm_host();
    other.cpu_identity = "another CPU";
    other.kernel = "6.12.2";
    CHECK(key_on(other, "") != key_on(kvm_host(), ""));
    CHECK(key_on(other, "Nehalem") == key_on(kvm_host(), "Nehalem"));
    CHECK(key_on(other, "Nehalem") != key_on(other, "Nehalem,+vmx"));
    CHECK(plan_for({{"KUBEVIRTCI_CPU_MODEL", "EPYC, +svm"}}, {}, {}, other).guest.machine.cpu_model ==
          "EPYC,+svm,enforce");
    CHECK_FALSE(MemoryHost::of(other).runs_memory_of(MemoryHost::of(kvm_host()), {.cpu_model = "host"}));
    CHECK(MemoryHost::of(other).runs_memory_of(MemoryHost::of(kvm_host()), {.cpu_model = "EPYC,enforce"}));
}

TEST_CASE("a CPU model that QEMU lacks, or that is more than a model and flags, is refused") {
    HostFacts host = roomy_host();
    host.qemu_devices = {"Nehalem-x86_64-cpu", "host-x86_64-cpu"};
    const auto refused = [&](Environment settings) { return refusal([&] { plan_for(settings, {}, {}, host); }); };
    CHECK_THAT(refused({{"KUBEVIRTCI_CPU_MODEL", "Nehalen"}}),
               has_text("KUBEVIRTCI_CPU_MODEL=Nehalen") && has_text("mean Nehalem"));
    CHECK_THAT(refused({{"KUBEVIRTCI_CPU_MODEL", "host"}}), has_text("not a named model"));
    CHECK_THAT(refused({{"KUBEVIRTCI_CPU_MODEL", "Nehalem,level=4"}}), has_text("is not valid"));
    CHECK_THAT(refused({{"KUBEVIRTCI_CPU_MODEL", "Nehalem"}, {"KUBEVIRTCI_NESTED", "true"}}), has_text("+svm"));
    CHECK_THAT(refused({{"KUBEVIRTCI_CPU_MODEL", "Nehalem"}, {"KUBEVIRT_NESTED_VIRTUALIZATION_REQUIRED", "true"}}),
               has_text("+svm"));
    host.accel = Accel::tcg;
    CHECK_THAT(refused({{"KUBEVIRTCI_CPU_MODEL", "Nehalem,+vmx"}, {"KUBEVIRTCI_NESTED", "true"}}),
               has_text("Add ,+svm."));
}

TEST_CASE_METHOD(ScratchFolder, "the tightest cgroup above kci limits its CPUs and memory") {
    write_file(path / "pods/memory.max", "34359738368\n");
    write_file(path / "pods/pod/memory.max", "8589934592\n");
    write_file(path / "pods/pod/cpu.max", "250000 100000\n");
    write_file(path / "pods/pod/container/memory.max", "max\n");
    write_file(path / "pods/pod/container/cpu.max", "max 100000\n");
    const auto allowed = [&](const fs::path& mount, const std::string& membership) {
        const Allowance found = within_cgroups({64, 256 * GiB}, mount, membership);
        return fmt::format("{} {}", found.cpus, size_text(found.memory));
    };
    CHECK(allowed(path, "1:cpu:/other\n0::/pods/pod/container\n") == "3 8G");
    CHECK(allowed(path / "pods/pod", "0::/\n") == "3 8G");
    CHECK(allowed(path, "0::/pods\n") == "64 32G");
    CHECK(allowed(path, "") == "64 256G");
}

TEST_CASE_METHOD(ScratchFolder, "a host device needs its driver, its group's node and lockable memory") {
    const fs::path device = path / "sys/bus/pci/devices/0000:65:00.0";
    const auto obstacle = [&](std::uint64_t lockable) {
        return vfio_obstacle(path, "0000:65:00.0", 4 * GiB, lockable);
    };
    CHECK_THAT(obstacle(TiB), has_text("bound to vfio-pci"));
    fs::create_directories(device);
    fs::create_symlink("../drivers/vfio-pci", device / "driver");
    fs::create_symlink("../iommu_groups/17", device / "iommu_group");
    CHECK_THAT(obstacle(TiB), has_text("dev/vfio/17, which is missing or closed to you"));
    write_file(path / "dev/vfio/17", "");
    CHECK_THAT(obstacle(8 * MiB), has_text("ulimit -l` to 4259840"));
    CHECK(obstacle(TiB).empty());
}

TEST_CASE_METHOD(ScratchFolder, "the driver's image tells any distribution's loader where its libraries are") {
    for (const char* name : {"busybox", "busybox-applets", "program"}) write_file(path / name, "");
    build_driver_layer(path, {path / "program", {{"/usr/lib/libc.so.6", path / "program"}}, path / "program"}, path);
    CHECK(contains(read_file(path / "driver.tar"), R"("LD_LIBRARY_PATH=/usr/lib")"));
}
