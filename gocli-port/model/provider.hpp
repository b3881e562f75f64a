#pragma once

#include "base/json.hpp"
#include "base/text.hpp"
#include "contract/names.hpp"

namespace kci {

/// One Kubernetes minor, from providers/<name>/provider.yaml.
struct Provider {
    std::string name;
    std::string kubernetes;  // 1.34.3
    std::string kubeadm_api;
    DraVersion dra_api = DraVersion::v1;
    bool dra_default = false, dra_locked = false;
    bool resource_health = false;  // whether the gate ResourceHealthStatus exists
    bool verified = false;
    /// Versions by source and program. Without `conda`, only the official downloads serve.
    Json sources;
    /// The version of each runtime that is to come from its makers.
    Json runtimes;
    std::string ran_version, ran_build;  // what its tests ran on; they may be empty
    std::string end_of_life;             // 2026-10-27, or empty

    /// A test of another patch does not count.
    [[nodiscard]] bool is_verified() const { return verified && (ran_version.empty() || ran_version == kubernetes); }
    /// Empty if nothing ran, or if the file does not say.
    [[nodiscard]] std::string what_ran() const { return ran_version + (ran_build.empty() ? "" : " from " + ran_build); }
};

/// "1.34" for 1.34.3 or v1.34.3-alpha.1.
inline std::string minor_of(std::string_view version) {
    Strings parts = split(version.substr(version.starts_with('v') ? 1 : 0), '.');
    parts.resize(2);
    return join(parts, ".");
}

/// Of the variables of a node image, without the v.
inline std::string kubernetes_in(const Json& image_variables) {
    return image_variables.at("kubernetesVersion").get<std::string>().substr(1);
}

/// 34 for 1.34.3.
inline int minor_number(std::string_view version) { return std::stoi(split(version, '.').at(1)); }

}  // namespace kci
