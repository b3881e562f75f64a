#pragma once

#include "base/secret.hpp"
#include "base/text.hpp"

namespace kci {

/// Of one values file. Helm could not store a release with a larger one.
inline constexpr std::uint64_t max_values_size = 16 * MiB;

inline constexpr std::string_view oci_scheme = "oci://";

/// Where a user's own driver comes from.
struct DriverSource {
    std::string path;         // or the OCI reference of a chart; empty if the user brings no driver
    Strings values;           // files, for a chart
    std::vector<Secret> set;  // each as `helm --set` takes it
    std::string space;
    Strings images;  // archives, or names in the store of Docker or Podman

    [[nodiscard]] bool is_given() const { return !path.empty(); }
    [[nodiscard]] bool is_remote() const { return path.starts_with(oci_scheme); }
};

}  // namespace kci
