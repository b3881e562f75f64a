#include "plan/skew.hpp"

#include "base/error.hpp"
#include "plan/feature.hpp"

namespace kci {

void check_skew(const GuestSpec& guest, const Provider& kubelet, const std::string& who) {
    constexpr int most_minors_behind = 3;
    const int behind = minor_number(guest.provider.kubernetes) - minor_number(kubelet.kubernetes);
    const std::string pair = fmt::format("{} would have a kubelet of {} under a control plane of {}", who, kubelet.name,
                                         guest.provider.name);
    if (behind < 0)
        refuse("{}, and Kubernetes allows no kubelet to be newer. The control plane goes up first, and back last.",
               pair);
    if (behind > most_minors_behind)
        refuse("{}, and Kubernetes allows it to be {} minors older at most. Give it a later provider.", pair,
               most_minors_behind);
    if (guest.device_api == DeviceApi::dra && !share_dra(guest.provider, kubelet)) {
        refuse("{}, whose claims it cannot read: DRA's API changed at 1.31 and at 1.32. Give both the same provider.",
               pair);
    }
}

NodeSetup with_older_kubelet(const GuestSpec& guest, int node, const Provider& kubelet) {
    NodeSetup setup{kubelet, guest.usual_role(node)};
    Gates& gates = setup.role.gates["kubelet"];
    // Nothing may have set the gate, where the control plane has it on by default.
    if (gates.contains(dra_gate) && !kubelet.dra_locked && gates.at(dra_gate) != kubelet.dra_default) {
        if (guest.device_api != DeviceApi::dra)
            gates.erase(dra_gate);
        else
            setup.role.files[kubelet_dropin_folder + "00-older-kubelet.conf"] =
                to_yaml(render_template("older-kubelet.yaml", {{"gate", gates.at(dra_gate)}}).front());
    }
    return setup;
}

void drop_unknown_gates(NodeRole& role, const GateTable& known) {
    std::erase_if(role.gates["kubelet"], [&](const auto& gate) { return !known.contains(gate.first); });
    for (auto& [path, content] : role.files) {
        if (!is_kubelet_dropin(path)) continue;
        Json dropin = parse_yaml_list(content, path)[0];
        for (const auto& gate : keys_of(dig(dropin, "/featureGates"))) {
            if (known.contains(gate)) continue;
            dropin["featureGates"].erase(gate);
            content = to_yaml(dropin);
        }
    }
}

}  // namespace kci
