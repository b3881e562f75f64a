#include "store/record.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "model/addressing.hpp"

namespace kci {

std::vector<int> ClusterContents::node_numbers() const {
    std::vector<int> numbers;
    for (const auto& entry : nodes) numbers.push_back(entry.number);
    return numbers;
}

std::vector<int> ClusterRecord::reachable_host_ports() const {
    std::vector<int> ports = host_ports;
    if (const auto proxy = secret_request.find("KUBEVIRTCI_PROXY"); proxy != secret_request.end()) {
        if (const auto port = host_port_in(proxy->second.reveal())) ports.push_back(*port);
    }
    return ports;
}

std::string ClusterRecord::interrupted_making() const {
    if (forked_from.empty()) return fmt::format("`up` of {} was interrupted. Run `kci up` again, or `kci down`.", name);
    return fmt::format(
        "the `fork` of {0} into {1} was interrupted. Run `kci --prefix {0} fork {1}` again, or `kci --prefix {1} "
        "down`.",
        forked_from, name);
}

void ClusterRecord::adopt_mounts() {
    for (auto& mount : mounts) {
        if (!mount.id.empty()) continue;
        mount.id = random_hex(16);
        mount.host = fs::canonical(mount.host);
        has_had_mounts = true;
    }
}

bool ClusterRecord::exports_host_folder() const {
    return std::any_of(mounts.begin(), mounts.end(), [](const Mount& mount) { return mount.is_nfs_export(); });
}

NodeRecord& ClusterRecord::node(int number) {
    for (auto& entry : nodes) {
        if (entry.number == number) return entry;
    }
    fail("the cluster {} has no {}", name, node_name(number));
}

int ClusterRecord::control_plane() const {
    for (const auto& entry : nodes) {
        if (entry.role == NodeRecord::Role::control_plane) return entry.number;
    }
    fail<Damaged>("the record of the cluster {} names no control plane", name);
}

int ClusterRecord::node_called(const std::string& typed) const {
    if (const auto number = node_number(typed); number && includes(node_numbers(), *number)) return *number;
    Strings names;
    for (const int number : node_numbers()) names.push_back(node_name(number));
    refuse("the cluster {} has no node \"{}\". Its nodes are {}.", name, printable(typed), join(names, ", "));
}

}  // namespace kci
