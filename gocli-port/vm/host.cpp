#include "vm/host.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "system/process.hpp"
#include "vm/allowance.hpp"
#include "vm/kvm.hpp"

namespace kci {
namespace {

std::string field(const std::string& text, const std::string& name) {
    for (const auto& line : split(text, '\n')) {
        if (line.starts_with(name)) return trim(line.substr(line.find(':') + 1));
    }
    return {};
}

void probe_qemu(HostFacts& host) {
    const Tick limit = time_limit(40s, "asking " + host.qemu + " what it offers");
    const Strings version = split(run({.argv = {host.qemu, "-version"}}, limit).out, '\n');
    if (version.empty()) return;
    host.qemu_version = version.front();
    const Command questions{
        .argv = {host.qemu, "-nodefaults", "-no-user-config", "-display", "none", "-machine", "none", "-qmp", "stdio"},
        .input = R"({"execute": "qmp_capabilities"}
{"execute": "query-machines", "id": "machines"}
{"execute": "qom-list-types", "arguments": {"implements": "device"}, "id": "devices"}
{"execute": "quit"}
)"};
    for (const auto& line : split(run(questions, limit).out, '\n')) {
        const Json answer = Json::parse(line, nullptr, false);
        for (const auto& item : dig(answer, "/return")) {
            (dig(answer, "/id") == "machines" ? host.machine_types : host.qemu_devices).push_back(item.at("name"));
            if (item.value("alias", "") == "q35") host.machine_type = item.at("name");
        }
    }
}

}  // namespace

HostFacts probe_host(const std::string& qemu, std::optional<Accel> accel) {
    const std::string cpuinfo = read_file("/proc/cpuinfo");
    const Strings flags = split(field(cpuinfo, "flags"), ' ');
    const Allowance allowance = own_allowance();
    HostFacts host{.cpus = allowance.cpus,
                   .memory = allowance.memory,
                   .cpu_identity = field(cpuinfo, "model name") + "\n" + field(cpuinfo, "flags"),
                   .cpu_vendor = field(cpuinfo, "vendor_id"),
                   .kernel = trim(read_file_or_empty("/proc/sys/kernel/osrelease")),
                   .kvm_nests = kvm_nests(),
                   .qemu = qemu};
    if (const auto found = find_program(qemu)) {
        host.qemu = *found;
        probe_qemu(host);
    }
    host.accel_reason = accel == Accel::tcg ? "KUBEVIRTCI_ACCEL=tcg asks for it" : kvm_obstacle(flags, "/dev/kvm");
    if (host.accel_reason.empty() && !host.qemu_version.empty()) {
        const KvmTrial trial = try_kvm(host.qemu);
        host.accel_reason = trial.obstacle;
        // Linux shows the CPU's invtsc as this flag.
        if (trial.obstacle.empty() && includes(flags, "nonstop_tsc")) host.invariant_tsc_hz = trial.tsc_hz;
    }
    if (accel == Accel::kvm && !host.accel_reason.empty())
        refuse("KUBEVIRTCI_ACCEL=kvm cannot be met: {}. Or set it to auto.", host.accel_reason);
    host.accel = host.accel_reason.empty() ? Accel::kvm : Accel::tcg;
    return host;
}

}  // namespace kci
