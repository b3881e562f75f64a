#include "vm/allowance.hpp"

#include <sched.h>

#include <climits>

#include "base/text.hpp"

namespace kci {

Allowance own_allowance() {
    cpu_set_t allowed;
    const Allowance whole{
        ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1,
        static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))};
    return within_cgroups(whole, "/sys/fs/cgroup", read_file_or_empty("/proc/self/cgroup"));
}

Allowance within_cgroups(Allowance whole, const fs::path& mount, const std::string& membership) {
    // A privileged pod sees the host's whole tree, and its limits are several levels down.
    fs::path group;
    for (const auto& line : split(membership, '\n')) {
        if (line.starts_with("0::/")) group = line.substr(4);
    }
    for (;; group = group.parent_path()) {
        if (const auto bytes = to_integer(trim(read_file_or_empty(mount / group / "memory.max"))))
            whole.memory = std::min<std::uint64_t>(whole.memory, *bytes);
        Strings share = split(read_file_or_empty(mount / group / "cpu.max"), ' ');
        share.resize(2);
        if (const auto quota = to_integer(share[0]), period = to_integer(share[1]); quota && period > 0)
            whole.cpus = static_cast<int>(std::min<std::int64_t>(whole.cpus, (*quota + *period - 1) / *period));
        if (group.empty()) return whole;
    }
}

int busy_at_once(Accel accel, int guest_cpus, int host_cpus) {
    return accel == Accel::kvm ? INT_MAX : std::max(1, host_cpus / std::max(1, guest_cpus));
}

}  // namespace kci
