#include <sstream>

#include "base/shell.hpp"
#include "probes/driver_check/checks.hpp"

namespace kci {
namespace {

void health_is_right(Trial& trial) {
    if (!trial.cluster().spec.provider.resource_health)
        fail<Inapplicable>("this Kubernetes shows no health of devices");
    const std::string pod = trial.share(trial.holder().name, PodForm::showing_health);
    trial.await_running(pod);
    Strings health;
    const bool healthy = trial.happens_soon([&] { return includes(health = health_of(trial.pod(pod)), "Healthy"); });
    trial.dismiss(pod);
    if (healthy) return;
    if (includes(health, "Unhealthy")) fail<Violation>("the pod's status shows a device that works as Unhealthy");
    fail<Inapplicable>("the pod's status shows no health, so the driver or the kubelet reports none");
}

void claim_status_is_right(Trial& trial) {
    const std::string claim = trial.holder().name;
    Json entries;
    if (!trial.happens_soon([&] { return !(entries = dig(trial.claim(claim), "/status/devices")).empty(); }))
        fail<Inapplicable>("the claim has no status.devices");
    std::string denial;
    const auto is_ready = [&] {
        denial.clear();
        for (const Json current = trial.claim(claim); const auto& entry : dig(current, "/status/devices")) {
            for (const auto& condition : dig(entry, "/conditions")) {
                if (text_at(condition, "/type") == "Ready" && text_at(condition, "/status") != "True")
                    denial = condition.dump();
            }
        }
        return denial.empty();
    };
    if (!trial.happens_soon(is_ready))
        fail<Violation>("the pod uses the device, and the claim's status says {}", denial);
}

void metadata_is_right(Trial& trial) {
    const Holder& holder = trial.holder();
    const Strings files =
        split(trial.execute(holder.name,
                            "find /var/run/dra-device-attributes /var/run/kubernetes.io/dra-device-attributes -name "
                            "'*-metadata.json' 2>&-; true"),
              '\n');
    if (files.empty()) fail<Inapplicable>("the container has no metadata file for KubeVirt");
    const AllocatedDevice own = holder.devices().at(0);
    for (const auto& file : files) {
        // The file may hold the same in several versions, one after another.
        std::istringstream text(trial.execute(holder.name, "cat " + shell_quote(file)));
        Json metadata;
        if (breakage_of([&] { text >> metadata; })) fail<Violation>("{} is not JSON", file);
        const Json& listed = dig(metadata, "/requests/0/devices");
        if (!file.ends_with(fmt::format("/{}/{}/{}-metadata.json", holder.name, own.request, own.id.driver)))
            fail<Violation>("{} is not named after the claim, the request and the driver", file);
        if (text_at(metadata, "/kind") != "DeviceMetadata" || text_at(metadata, "/requests/0/name") != own.request ||
            listed.size() != 1 || text_at(listed, "/0/name") != own.id.name)
            fail<Violation>("the request {} has {}, but {} holds {}", own.request, own.id.name, file, metadata.dump());
    }
}

}  // namespace

Strings health_of(const Json& pod) {
    Strings health;
    for (const auto& status : dig(pod, "/status/containerStatuses/0/allocatedResourcesStatus")) {
        for (const auto& resource : dig(status, "/resources")) health.push_back(text_at(resource, "/health"));
    }
    return health;
}

DriverChecks report_checks() {
    return {{"health", "A pod's status shows a working device as Healthy.", health_is_right, Company::beside_others},
            {"claim-status", "A claim's status does not deny that a device in use is Ready.", claim_status_is_right,
             Company::beside_others},
            {"kubevirt-metadata", "KubeVirt's metadata file lies where KubeVirt looks, and lists the claimed device.",
             metadata_is_right, Company::beside_others}};
}

}  // namespace kci
