#pragma once

#include <random>

#include "base/error.hpp"
#include "base/files.hpp"
#include "catch.hpp"
#include "plan/plan.hpp"
#include "plan/provider.hpp"
#include "request/topology_request.hpp"

namespace kci {

/// Seeded, and free of the standard distributions, so that a failure repeats on any machine.
class Dice {
  public:
    explicit Dice(unsigned seed) : engine_(seed) {}
    std::size_t below(std::size_t bound) { return engine_() % bound; }
    std::string one_of(const Strings& choices) { return choices[below(choices.size())]; }
    std::string text(const Strings& pieces, std::size_t most) {
        std::string result;
        for (auto count = below(most + 1); count > 0; --count) result += one_of(pieces);
        return result;
    }

  private:
    std::mt19937 engine_;
};

struct ScratchFolder {
    ScratchFolder() {
        std::string pattern = fs::temp_directory_path() / "kci-test-XXXXXX";
        if (::mkdtemp(pattern.data()) == nullptr) fail_errno("create", pattern);
        path = pattern;
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ~ScratchFolder() { remove_tree(path); }
    fs::path path;
};

inline const fs::path released_files = fs::path(KCI_FIXTURES) / "v1";

/// The message with which `action` is refused as bad usage.
template <typename Action>
std::string refusal(const Action& action) {
    try {
        action();
    } catch (const UsageError& error) {
        return error.what();
    }
    return "not refused";
}

inline Settings settings_for(const Environment& environment, const Strings& flags = {},
                             Scope scope = Scope::everything) {
    return {environment, parse_arguments(flags, setting_options(scope), "kci up"), scope};
}

inline HostFacts roomy_host() {
    return {.cpus = 16,
            .memory = 64 * GiB,
            .cpu_identity = "a CPU",
            .accel = Accel::tcg,
            .qemu_version = "QEMU emulator version 7.2.0",
            .machine_type = "pc-q35-7.2"};
}

inline Plan plan_for(const Environment& environment, const Strings& flags = {}, const FileTree& dropins = {},
                     const HostFacts& host = roomy_host(), const std::vector<AddonFolder>& addons = {}) {
    static const auto providers = read_providers(embedded_tree("providers"), "providers");
    const Settings settings = settings_for(environment, flags);
    for (const auto& provider : providers) {
        if (provider.name == settings.text("KUBEVIRT_PROVIDER"))
            return make_plan(settings, provider, host, dropins, addons, chosen_topology(settings));
    }
    fail("there is no provider {}", settings.text("KUBEVIRT_PROVIDER"));
}

}  // namespace kci
