#pragma once

#include "image/image_store.hpp"
#include "plan/plan.hpp"
#include "request/user_folder.hpp"
#include "store/paths.hpp"
#include "supply/driver_package.hpp"

namespace kci {

/// The settings with all that was read and probed for them. Making one changes nothing on the host.
struct Request {
    Settings settings;
    Folders folders;
    HostFacts host;
    Plan plan;
    ImageStore images;
    DriverPreview driver;
    std::vector<ImageStore> older_kubelets;  // of the topology, by provider

    /// Whether a node image has come since, with another patch of Kubernetes than the plan has, or an older kubelet
    /// that the plan does not know the gates of.
    [[nodiscard]] bool is_outdated() const;
    /// Fetches those that the cache lacks.
    void add_older_kubelets(NodeImage& image) const;
};

/// What other programs have answered, for a command that makes many requests.
struct Probed {
    std::map<std::pair<std::string, std::string>, HostFacts> hosts;  // by QEMU and accelerator
    std::map<std::string, DriverPreview> drivers;
};

Request make_request(const Settings& settings, const Folders& folders, Probed& known);
inline Request make_request(const Settings& settings, const Folders& folders) {
    Probed nothing;
    return make_request(settings, folders, nothing);
}

/// The built-in providers, and those of KUBEVIRTCI_PROVIDERS_DIR, which win.
std::vector<Provider> all_providers(const Settings& settings);
Provider chosen_provider(const Settings& settings);
/// `asked` says where the name stands, for the refusal of one that is no provider's.
Provider provider_called(const Settings& settings, const std::string& name, const std::string& asked);
/// The store of a provider's Kubernetes as it is released, for nodes with that runtime.
ImageStore releases_of(const Settings& settings, const Folders& folders, const Provider& provider,
                       const std::string& runtime);
/// Refuses a gate or a flag of the plan that this Kubernetes would reject.
void check_plan_against(const Plan& plan, const ImageFacts& facts);

}  // namespace kci
