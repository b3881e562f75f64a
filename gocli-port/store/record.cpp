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

std::vector<int> ClusterContents::nodes_without_faults() const {
    std::vector<int> numbers;
    for (const auto& entry : nodes) {
        if (!entry.fault) numbers.push_back(entry.number);
    }
    return numbers;
}

std::vector<int> ClusterContents::control_planes() const {
    std::vector<int> numbers;
    for (const auto& entry : nodes) {
        if (entry.role == NodeRecord::Role::control_plane) numbers.push_back(entry.number);
    }
    return numbers;
}

std::string NodeRecord::fault_text() const {
    static const std::map<NodeFault, std::string> states{{NodeFault::power, "has no power"},
                                                         {NodeFault::freeze, "is frozen"},
                                                         {NodeFault::kubelet, "has its kubelet stopped"},
                                                         {NodeFault::partition, "is cut off from the other nodes"},
                                                         {NodeFault::slow, "has a slow and lossy network"}};
    return fmt::format("{} {}, as `kci node fail` has ordered", node_name(number), states.at(fault.value()));
}

std::string NodeRecord::fault_remedy() const { return fmt::format("Run `kci node heal {}`.", node_name(number)); }

void ClusterRecord::adopt_configuration(const ClusterRecord& other) {
    Machine on_this_host = guest.machine;
    on_this_host.kernel_arguments = other.guest.machine.kernel_arguments;
    guest = other.guest;
    guest.machine = on_this_host;
    std::tie(request, secret_request, dropins_digest, own_files, image_variables) =
        std::tie(other.request, other.secret_request, other.dropins_digest, other.own_files, other.image_variables);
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
