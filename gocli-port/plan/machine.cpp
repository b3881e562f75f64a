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

std::uint64_t plan_memory(const Settings& settings, const HostFacts& host, int nodes, int numa_nodes, Strings& notes) {
    if (settings.is_set("KUBEVIRT_MEMORY_SIZE")) return settings["KUBEVIRT_MEMORY_SIZE"];
    const std::uint64_t share = host.memory / 4 * 3 / nodes;
    const std::uint64_t fitting = std::clamp(share / (256 * MiB) * (256 * MiB), least_memory, usual_memory);
    const std::uint64_t grain = 2 * MiB * numa_nodes;
    const std::uint64_t memory = (fitting + grain - 1) / grain * grain;
    if (memory < usual_memory)
        notes.push_back(fmt::format("Nodes get {} of memory to fit this host; KUBEVIRT_MEMORY_SIZE changes that.",
                                    size_text(memory)));
    return memory;
}

void check_numa(const Settings& settings, const NodeWish& wish, const Board& board) {
    if (board.cpus % board.numa_nodes == 0 && board.memory / MiB % board.numa_nodes == 0) return;
    if (wish.where.empty()) {
        refuse(
            "{} does not divide {} CPUs and {}M evenly. Set KUBEVIRT_NUM_VCPU and KUBEVIRT_MEMORY_SIZE to multiples of "
            "it.",
            settings.quote("KUBEVIRT_NUM_NUMA_NODES"), board.cpus, board.memory / MiB);
    }
    refuse("{0}: {1} NUMA nodes do not divide {2} CPUs and {3}M evenly. Set {4} and {5} to multiples of {1}.",
           wish.where, board.numa_nodes, board.cpus, board.memory / MiB, wish.cpus ? "`cpus`" : "KUBEVIRT_NUM_VCPU",
           wish.memory ? "`memory`" : "KUBEVIRT_MEMORY_SIZE");
}

void check_huge_pages(const Settings& settings, const Board& board) {
    constexpr std::uint64_t kubeadm_minimum = 1700 * MiB;
    const bool gigantic = settings.is_set("KUBEVIRT_HUGEPAGES_1G");
    const std::uint64_t huge = settings.number("KUBEVIRT_HUGEPAGES_2M") * 2 * MiB +
                               (gigantic ? settings.number("KUBEVIRT_HUGEPAGES_1G") * GiB : 0);
    if (huge + kubeadm_minimum > board.memory) {
        refuse("{}{} would leave less than the {} that Kubernetes needs of the node's {}. Raise KUBEVIRT_MEMORY_SIZE.",
               settings.quote("KUBEVIRT_HUGEPAGES_2M"),
               gigantic ? " with " + settings.quote("KUBEVIRT_HUGEPAGES_1G") : "", size_text(kubeadm_minimum),
               size_text(board.memory));
    }
}

void check_reserved_cpus(const Settings& settings, const Board& board) {
    const auto reserved = parse_cpu_list(settings.text("KUBEVIRT_RESERVED_SYSTEM_CPUS"));
    if (reserved && (reserved->back() >= board.cpus || std::ssize(*reserved) == board.cpus)) {
        refuse(
            "{} does not fit. Nodes have CPUs 0 to {}, and pods need one of them. Reserve fewer, or raise "
            "KUBEVIRT_NUM_VCPU.",
            settings.quote("KUBEVIRT_RESERVED_SYSTEM_CPUS"), board.cpus - 1);
    }
}

Board plan_board(const Settings& settings, const HostFacts& host, const NodeWish& wish, int nodes, Strings& notes) {
    const int numa_nodes = wish.numa_nodes.value_or(settings.number("KUBEVIRT_NUM_NUMA_NODES"));
    Strings said;
    Board board{wish.cpus ? *wish.cpus : plan_cpus(settings, host, numa_nodes, said),
                wish.memory ? *wish.memory : plan_memory(settings, host, nodes, numa_nodes, said), numa_nodes};
    for (const auto& remark : said) {
        if (!includes(notes, remark)) notes.push_back(remark);
    }
    Problems problems;
    problems.check([&] { check_numa(settings, wish, board); });
    for (const auto check : {check_huge_pages, check_reserved_cpus}) problems.check([&] { check(settings, board); });
    problems.require_none();
    board.labels = wish.labels;
    return board;
}

int count_nodes(const Settings& settings, const Topology& topology) {
    const int given = asked_nodes(settings), described = static_cast<int>(topology.nodes.size());
    if (described != 0 && given != described && settings.is_given("KUBEVIRT_NUM_NODES")) {
        refuse("{}: the number of nodes is {} here, but {}. Unset that, or change the topology.", topology.where,
               described, settings.quote("KUBEVIRT_NUM_NODES"));
    }
    const int nodes = described == 0 ? given : described;
    if (nodes < asked_control_planes(settings)) {
        refuse("{} needs as many nodes, but {}. Ask for more nodes, since the control planes count among them.",
               settings.quote("KUBEVIRTCI_CONTROL_PLANES"),
               settings.is_given("KUBEVIRT_NUM_NODES") ? settings.quote("KUBEVIRT_NUM_NODES")
                                                       : fmt::format("{} has {}", topology.where, nodes));
    }
    return nodes;
}

std::string plan_cpu_model(const Settings& settings, const HostFacts& host) {
    const bool nested = settings.on("KUBEVIRTCI_NESTED");
    if (!settings.is_set("KUBEVIRTCI_CPU_MODEL")) return cpu_model_for(host, nested);
    const std::string quoted = settings.quote("KUBEVIRTCI_CPU_MODEL"), suffix = "-x86_64-cpu";
    const Strings words = split(settings.text("KUBEVIRTCI_CPU_MODEL"), ',');
    const auto is_flag = [](const std::string& word) {
        return (word[0] == '+' || word[0] == '-') && is_safe_name(word.substr(1));
    };
    if (words.empty() || !is_safe_name(words[0]) || !std::all_of(words.begin() + 1, words.end(), is_flag))
        refuse("{} is not valid. Give a model of QEMU's and any flags, such as Westmere,+vmx.", quoted);
    Strings models;
    for (const auto& type : host.qemu_devices) {
        if (type.ends_with(suffix)) models.push_back(type.substr(0, type.size() - suffix.size()));
    }
    if (includes(Strings{"host", "max", "base"}, words[0]) || (!models.empty() && !includes(models, words[0]))) {
        refuse("{} is not a named model.{} Give one of those that `{} -cpu help` lists, such as Nehalem.", quoted,
               suggestion(words[0], models), host.qemu);
    }
    const BooleanSetting demand = nesting_demand(settings);
    const bool kvm = host.accel == Accel::kvm;  // QEMU emulates only AMD's virtualisation
    if (settings.on(demand) && !(kvm && includes(words, "+vmx")) && !includes(words, "+svm"))
        refuse("{} offers no virtualisation, which {} needs. Add {}.", quoted, settings.quote(demand),
               kvm ? ",+vmx or ,+svm" : ",+svm");
    // KVM would otherwise drop what this host lacks, and the guest would differ from one host to the next.
    return join(words, ",") + (kvm ? ",enforce" : "");
}

}  // namespace

BooleanSetting nesting_demand(const Settings& settings) {
    return settings.on("KUBEVIRTCI_NESTED") ? BooleanSetting("KUBEVIRTCI_NESTED")
                                            : BooleanSetting("KUBEVIRT_NESTED_VIRTUALIZATION_REQUIRED");
}

void plan_machines(const Settings& settings, const HostFacts& host, const Topology& topology, GuestSpec& guest,
                   Strings& notes) {
    const int nodes = count_nodes(settings, topology);
    std::vector<Board> boards;
    for (const auto& wish : topology.nodes) boards.push_back(plan_board(settings, host, wish, nodes, notes));
    const Board first = boards.empty() ? plan_board(settings, host, {}, nodes, notes) : boards.front();
    guest.nodes = nodes;
    guest.control_planes = asked_control_planes(settings);
    guest.boards = boards;
    guest.machine = {
        .accel = host.accel,
        .type = host.machine_type,
        .cpu_model = plan_cpu_model(settings, host),
        .cpu_is_chosen = settings.is_set("KUBEVIRTCI_CPU_MODEL"),
        .cpus = first.cpus,
        .memory = first.memory,
        .numa_nodes = first.numa_nodes,
        .secondary_nics = settings.number("KUBEVIRT_NUM_SECONDARY_NICS"),
        .nested = settings.on("KUBEVIRTCI_NESTED"),
        .avoids_mmio = can_avoid_mmio(host, settings.on("KUBEVIRTCI_NESTED")),
        .offline = settings.on("KUBEVIRTCI_OFFLINE"),
        .display = settings.is_set("--vnc-port"),
        .kernel = settings.is_set("--vnc-port") ? Kernel::generic : Kernel::cloud,
        .qemu_arguments = settings.is_set("--qemu-args") ? settings["--qemu-args"].get<Strings>() : Strings(),
        .ac97 = includes(host.qemu_devices, "AC97")};
}

void keep_bars_low(const HostFacts& host, GuestSpec& guest) {
    constexpr std::uint64_t most_memory = 128 * GiB;
    Machine& machine = guest.machine;
    if (!must_lower_bars(host, machine)) return;
    for (const auto& board : guest.boards) {
        if (board.memory <= most_memory) continue;
        refuse(
            "a node has {} of memory, and with this QEMU SR-IOV cards work only up to {}. Lower KUBEVIRT_MEMORY_SIZE "
            "or the topology's `memory`, or install QEMU 10.0.6, 10.1.2 or later.",
            size_text(board.memory), size_text(most_memory));
    }
    machine.cpu_model += low_bars_flags;
}

}  // namespace kci
