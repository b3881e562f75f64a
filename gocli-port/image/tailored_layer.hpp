#pragma once

#include "base/secret.hpp"
#include "image/image_facts.hpp"
#include "model/host_facts.hpp"

/// A copy of a provider layer with the user's kernel, SELinux or keepalived. It then stands in that layer's place.
namespace kci {

struct Tailoring {
    fs::path kernel;  // its package, if the user has one
    std::string kernel_digest;
    bool selinux = false;
    bool keepalived = false;  // for several control planes

    [[nodiscard]] bool needs_packages() const { return selinux || keepalived; }
    [[nodiscard]] bool is_wanted() const { return needs_packages() || !kernel.empty(); }
    [[nodiscard]] std::string title() const {
        return !kernel.empty() ? "your kernel" : selinux ? "SELinux" : "keepalived";
    }
    [[nodiscard]] std::string key() const;
};

void build_tailored_layer(const fs::path& folder, const fs::path& plain, const Tailoring& tailoring,
                          const HostFacts& host, const Secret& debian_mirror);

}  // namespace kci
