#include "plan/machine.hpp"

#include "base/error.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

constexpr int usual_cpus = 6, fewest_cpus = 2;
constexpr std::uint64_t usual_memory = 5120 * MiB, least_memory = 2 * GiB;

int plan_cpus(const Settings& settings, const HostFacts& host, int numa_nodes, Strings& notes) {
    if (settings.is_set("KUBEVIRT_NUM_VCPU")) return settings.number("KUBEVIRT_NUM_VCPU");
    const int fitting = std::clamp(host.cpus, fewest_cpus, usual_cpus);
    const int cpus = (fitting + numa_nodes - 1) / numa_nodes * numa_nodes;
    if (cpus < usual_cpus)
        notes.push_back(fmt::format("Nodes get {} CPUs to fit this host; KUBEVIRT_NUM_VCPU changes that.", cpus));
    return cpus;
}

std::uint64_t plan_memory(const Settings& settings, const HostFacts& host, int numa_nodes, Strings& notes) {
    if (settings.is_set("KUBEVIRT_MEMORY_SIZE")) return settings["KUBEVIRT_MEMORY_SIZE"];
    const std::uint64_t share = host.memory / 4 * 3 / settings.number("KUBEVIRT_NUM_NODES");
    const std::uint64_t fitting = std::clamp(share / (256 * MiB) * (256 * MiB), least_memory, usual_memory);
    const std::uint64_t grain = 2 * MiB * numa_nodes;
    const std::uint64_t memory = (fitting + grain - 1) / grain * grain;
    if (memory < usual_memory)
        notes.push_back(fmt::format("Nodes get {} of memory to fit this host; KUBEVIRT_MEMORY_SIZE changes that.",
                                    size_text(memory)));
    return memory;
}

void check_numa(const Settings& settings, const Machine& machine) {
    if (machine.cpus % machine.numa_nodes != 0 || machine.memory / MiB % machine.numa_nodes != 0) {
        refuse(
            "{} does not divide {} CPUs and {}M evenly. Set KUBEVIRT_NUM_VCPU and KUBEVIRT_MEMORY_SIZE to multiples of "
            "it.",
            settings.quote("KUBEVIRT_NUM_NUMA_NODES"), machine.cpus, machine.memory / MiB);
    }
}

void check_huge_pages(const Settings& settings, const Machine& machine) {
    constexpr std::uint64_t kubeadm_minimum = 1700 * MiB;
    const bool gigantic = settings.is_set("KUBEVIRT_HUGEPAGES_1G");
    const std::uint64_t huge = settings.number("KUBEVIRT_HUGEPAGES_2M") * 2 * MiB +
                               (gigantic ? settings.number("KUBEVIRT_HUGEPAGES_1G") * GiB : 0);
    if (huge + kubeadm_minimum > machine.memory) {
        refuse("{}{} would leave less than the {} that Kubernetes needs of the node's {}. Raise KUBEVIRT_MEMORY_SIZE.",
               settings.quote("KUBEVIRT_HUGEPAGES_2M"),
               gigantic ? " with " + settings.quote("KUBEVIRT_HUGEPAGES_1G") : "", size_text(kubeadm_minimum),
               size_text(machine.memory));
    }
}

void check_reserved_cpus(const Settings& settings, const Machine& machine) {
    const auto reserved = parse_cpu_list(settings.text("KUBEVIRT_RESERVED_SYSTEM_CPUS"));
    if (reserved && (reserved->back() >= machine.cpus || std::ssize(*reserved) == machine.cpus)) {
        refuse(
            "{} does not fit. Nodes have CPUs 0 to {}, and pods need one of them. Reserve fewer, or raise "
            "KUBEVIRT_NUM_VCPU.",
            settings.quote("KUBEVIRT_RESERVED_SYSTEM_CPUS"), machine.cpus - 1);
    }
}

}  // namespace

Machine plan_machine(const Settings& settings, const HostFacts& host, Strings& notes) {
    const int numa_nodes = settings.number("KUBEVIRT_NUM_NUMA_NODES");
    Machine machine{
        .accel = host.accel,
        .type = host.machine_type,
        .cpu_model = cpu_model_for(host, settings.on("KUBEVIRTCI_NESTED")),
        .cpus = plan_cpus(settings, host, numa_nodes, notes),
        .memory = plan_memory(settings, host, numa_nodes, notes),
        .numa_nodes = numa_nodes,
        .secondary_nics = settings.number("KUBEVIRT_NUM_SECONDARY_NICS"),
        .nested = settings.on("KUBEVIRTCI_NESTED"),
        .offline = settings.on("KUBEVIRTCI_OFFLINE"),
        .display = settings.is_set("--vnc-port"),
        .kernel = settings.is_set("--vnc-port") ? Kernel::generic : Kernel::cloud,
        .qemu_arguments = settings.is_set("--qemu-args") ? settings["--qemu-args"].get<Strings>() : Strings()};
    Problems problems;
    for (const auto check : {check_numa, check_huge_pages, check_reserved_cpus})
        problems.check([&] { check(settings, machine); });
    problems.require_none();
    return machine;
}

}  // namespace kci
