#include "core/kubevirt_metadata.hpp"

namespace kci::driver {

Json kubevirt_metadata(const Config& config, const Claim& claim, const std::string& request, const Devices& devices) {
    Json listed = Json::array();
    for (const Device& device : devices) {
        listed.push_back({{"driver", device.driver},
                          {"pool", config.node_name},
                          {"name", device.name},
                          {"attributes", device.attributes}});
    }
    Json metadata = {{"apiVersion", "metadata.resource.k8s.io/v1alpha1"}, {"kind", "DeviceMetadata"}};
    metadata["metadata"] = {{"name", claim.name}, {"namespace", claim.claim_namespace}, {"uid", claim.uid}};
    metadata["requests"].push_back({{"name", request}, {"devices", listed}});
    if (!claim.pod_claim_name.empty()) metadata["podClaimName"] = claim.pod_claim_name;
    return metadata;
}

std::vector<std::string> kubevirt_metadata_paths(const Claim& claim, const std::string& request,
                                                 const std::string& driver) {
    const std::string file = "/" + request + "/" + driver + "-metadata.json";
    const std::string source = claim.pod_claim_name.empty() ? "resourceclaims/" + claim.name
                                                            : "resourceclaimtemplates/" + claim.pod_claim_name;
    return {"/var/run/dra-device-attributes/" + claim.name + file,
            "/var/run/kubernetes.io/dra-device-attributes/" + source + file};
}

}  // namespace kci::driver
