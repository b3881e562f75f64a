#include "plan/kubelet_rules.hpp"

#include "base/problems.hpp"
#include "documents/go_values.hpp"
#include "settings/values.hpp"

namespace kci {
namespace {

class KubeletRules {
  public:
    explicit KubeletRules(const MergedFeatures& merged) : merged_(merged) {}

    void check_cpus(int cpus) {
        const auto reserved = parse_cpu_list(text("/reservedSystemCPUs"));
        const double amount = quantity("/kubeReserved/cpu") + quantity("/systemReserved/cpu");
        rule("cpuManagerPolicy", {"cpu-manager-policy", "reserved-cpus", "kube-reserved", "system-reserved"},
             text("/cpuManagerPolicy") != "static" || amount > 0 || has("/reservedSystemCPUs"),
             "needs CPU to be reserved. Add `kubeReserved: {cpu: 100m}`, or set reservedSystemCPUs");
        rule("reservedSystemCPUs", {"reserved-cpus"}, !reserved || reserved->back() < cpus,
             fmt::format("names a CPU that a node lacks. Choose among 0 to {}, or raise KUBEVIRT_NUM_VCPU", cpus - 1));
        rule("reservedSystemCPUs", {},
             !has("/reservedSystemCPUs") || !(has("/kubeReservedCgroup") || has("/systemReservedCgroup")),
             "cannot go with kubeReservedCgroup or systemReservedCgroup. Remove one");
        rule(has("/kubeReserved/cpu") ? "kubeReserved" : "systemReserved",
             {"reserved-cpus", "kube-reserved", "system-reserved"}, amount <= cpus || has("/reservedSystemCPUs"),
             fmt::format("reserves more than a node's {} CPUs. Reserve less, or raise KUBEVIRT_NUM_VCPU", cpus));
    }

    void check_memory() {
        if (text("/memoryManagerPolicy") != "Static") return;
        double by_numa_node = 0;
        for (const auto& entry : field("/reservedMemory"))
            by_numa_node += kubernetes_quantity(text_at(entry, "/limits/memory")).value_or(0);
        rule("memoryManagerPolicy", {"memory-manager-policy", "reserved-memory"}, by_numa_node > 0,
             "needs memory to be reserved. Add `reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]`");
        // Where it is a share or is left out of a given map, only the kubelet knows the threshold.
        const auto eviction =
            kubernetes_quantity(has("/evictionHard") ? text("/evictionHard/memory.available") : "100Mi");
        if (by_numa_node == 0 || !eviction) return;
        const double total = quantity("/kubeReserved/memory") + quantity("/systemReserved/memory") + *eviction;
        rule("reservedMemory",
             {"memory-manager-policy", "reserved-memory", "kube-reserved", "system-reserved", "eviction-hard"},
             total == by_numa_node,
             fmt::format("must add up to kubeReserved, systemReserved and evictionHard together. Reserve {:g}Mi",
                         total / MiB));
    }

    void check_cgroups() {
        const Json& enforced = field("/enforceNodeAllocatable");
        for (const std::string owner : {"kube", "system"}) {
            rule("enforceNodeAllocatable", {"enforce-node-allocatable", owner + "-reserved-cgroup"},
                 !contains(enforced.dump(), owner + "-reserved") || has("/" + owner + "ReservedCgroup"),
                 fmt::format("needs a cgroup to enforce it in. Set {}ReservedCgroup", owner));
        }
        const bool none = contains(enforced.dump(), "none");
        rule("enforceNodeAllocatable", {"enforce-node-allocatable"}, !none || enforced.size() == 1,
             "cannot hold none beside other values. Remove either");
        rule("cgroupsPerQOS", {"cgroups-per-qos", "enforce-node-allocatable"},
             field("/cgroupsPerQOS") != false || none || enforced == Json::array(),
             "needs `enforceNodeAllocatable: [none]`. Add that");
        rule("systemCgroups", {"cgroup-root"}, !has("/systemCgroups") || has("/cgroupRoot"),
             "needs cgroupRoot. Add `cgroupRoot: /`");
    }

    void check_images() {
        rule(
            has("/imageGCLowThresholdPercent") ? "imageGCLowThresholdPercent" : "imageGCHighThresholdPercent",
            {"image-gc-low-threshold", "image-gc-high-threshold"},
            number("/imageGCLowThresholdPercent", 80) < number("/imageGCHighThresholdPercent", 85),
            "does not fit. Keep imageGCLowThresholdPercent, which is 80 by default, below imageGCHighThresholdPercent");
        const double oldest = seconds("/imageMaximumGCAge"), youngest = seconds("/imageMinimumGCAge");
        rule("imageMaximumGCAge", {"minimum-image-ttl-duration"},
             oldest == 0 || oldest > (youngest == 0 ? 120 : youngest),
             "is too short. Give more than imageMinimumGCAge, which is 2m by default");
        rule("maxParallelImagePulls", {"serialize-image-pulls"},
             number("/maxParallelImagePulls", 1) == 1 || field("/serializeImagePulls") != true,
             "cannot go with `serializeImagePulls: true`. Remove one");
    }

    void check_times() {
        for (const auto& signal : keys_of(field("/evictionSoft"))) {
            rule("evictionSoft", {"eviction-soft", "eviction-soft-grace-period"},
                 has(pointer_to("/evictionSoftGracePeriod", signal)) ||
                     includes(Strings{"0%", "100%"}, text(pointer_to("/evictionSoft", signal))),
                 fmt::format("needs a grace period. Add `evictionSoftGracePeriod: {{{}: 1m}}`", signal));
        }
        const double grace = seconds("/shutdownGracePeriod");
        rule("shutdownGracePeriodCriticalPods", {}, seconds("/shutdownGracePeriodCriticalPods") <= grace,
             "is a part of shutdownGracePeriod. Make that at least as long");
        rule("shutdownGracePeriodByPodPriority", {}, !has("/shutdownGracePeriodByPodPriority") || grace == 0,
             "cannot go with shutdownGracePeriod. Remove one");
        rule("containerLogMonitorInterval", {},
             !has("/containerLogMonitorInterval") || seconds("/containerLogMonitorInterval") >= 3,
             "is too short. Give at least 3s");
    }

    Problems problems;

  private:
    [[nodiscard]] const Json& field(const std::string& pointer) const { return dig(merged_.kubelet_fields, pointer); }
    [[nodiscard]] std::string text(const std::string& pointer) const { return scalar_text(field(pointer)); }
    [[nodiscard]] bool has(const std::string& pointer) const {
        return !field(pointer).empty() && !text(pointer).empty();
    }
    [[nodiscard]] double quantity(const std::string& pointer) const {
        return kubernetes_quantity(text(pointer)).value_or(0);
    }
    [[nodiscard]] double seconds(const std::string& pointer) const { return go_duration(text(pointer)).value_or(0); }
    [[nodiscard]] double number(const std::string& pointer, double usual) const {
        return field(pointer).is_number() ? field(pointer).get<double>() : usual;
    }

    /// A flag wins over the files, so the rule is not applied if one of `flags` is given.
    void rule(const std::string& name, const Strings& flags, bool holds, const std::string& complaint) {
        const auto given = [&](const std::string& flag) { return merged_.role.kubelet_flags.contains(flag); };
        if (holds || std::any_of(flags.begin(), flags.end(), given)) return;
        problems.check([&] {
            refuse("{}: {} is {}, which {}.", merged_.kubelet_sources.at(name), name,
                   printable(field("/" + name).dump()), complaint);
        });
    }

    const MergedFeatures& merged_;
};

}  // namespace

void check_kubelet_rules(const MergedFeatures& merged, int cpus) {
    KubeletRules rules(merged);
    rules.check_cpus(cpus);
    rules.check_memory();
    rules.check_cgroups();
    rules.check_images();
    rules.check_times();
    rules.problems.require_none();
}

}  // namespace kci
