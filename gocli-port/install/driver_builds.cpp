#include "install/driver_builds.hpp"

#include <set>

#include "base/digest.hpp"
#include "install/image_load.hpp"
#include "model/addressing.hpp"
#include "model/image_name.hpp"
#include "supply/driver_package.hpp"

namespace kci {
namespace {

const std::string build_mark = "-kci-";
constexpr std::size_t build_digits = 8, longest_tag = 128;

std::string full_image_of(const Json& container) {
    const auto image = ImageName::parse(text_at(container, "/image"));
    return image ? image->in_full() : "";
}

/// The name that the workload gives, for an image that may have a build's own.
std::string without_build(const std::string& image) {
    const auto mark = image.rfind(build_mark);
    const bool marked = mark != std::string::npos && is_hex(image.substr(mark + build_mark.size()), build_digits);
    return marked ? image.substr(0, mark) : image;
}

/// The kubelet may refresh such a volume only after the container has restarted.
bool may_be_stale(const Json& volume) {
    return volume.contains("configMap") || volume.contains("secret") ||
           (volume.contains("projected") && !text_at(volume, "/name").starts_with("kube-api-access-"));
}

bool name_image(const Cluster& cluster, int node, const std::string& image, const std::string& name) {
    const std::string command = script_command(runtime_called(cluster.spec.runtime).name_image, {image, name});
    return cluster.guest(node).try_run(command).status == 0;
}

}  // namespace

void DriverBuilds::keep_those_of(const Cluster& cluster, const Json& pods) {
    std::set<std::string> images;
    std::map<std::pair<std::string, std::string>, std::string> running;  // by node and image
    for (Json pod : pods) {
        pod["kind"] = "Pod";
        for (const auto& container : containers_of(pod)) {
            const std::string name = full_image_of(container), image = without_build(name);
            if (!image.empty()) images.insert(image);
            if (name != image) running[{text_at(pod, "/spec/nodeName"), image}] = name;
        }
    }
    for (const int node : cluster.record.node_numbers()) {
        for (const auto& image : images) {
            const std::string spare = "localhost/kci/previous:" + short_digest(image);
            if (const auto own = running.find({node_name(node), image}); own != running.end()) {
                kept_.push_back({node, image, own->second});
            } else if (name_image(cluster, node, image, spare)) {
                kept_.push_back({node, image, spare});
            }
        }
    }
}

Strings DriverBuilds::load(const Cluster& cluster, const DriverPackage& package, const Json& pods) {
    keep_those_of(cluster, pods);
    FurtherNames names;
    for (const auto& kept : kept_) {
        const std::string name = kept.image + build_mark + random_hex(build_digits);
        const auto parsed = ImageName::parse(name);
        if (parsed && parsed->digest.empty() && parsed->tag.size() <= longest_tag) names.second[kept.image] = name;
    }
    loaded_ = package.images.empty()
                  ? Strings()
                  : load_images(cluster, package.images, cluster.record.node_numbers(), names, package.unasked);
    for (const auto& [image, name] : names.second) {
        if (includes(*loaded_, name)) new_names_[image] = name;
    }
    return *loaded_;
}

void DriverBuilds::restore(const Cluster& cluster) const {
    for (const auto& kept : kept_) name_image(cluster, kept.node, kept.own_name, kept.image);
}

void DriverBuilds::restore_overwritten(const Cluster& cluster) const {
    for (const auto& kept : kept_) {
        if (!loaded_ || includes(*loaded_, kept.image)) name_image(cluster, kept.node, kept.own_name, kept.image);
    }
}

Json DriverBuilds::renewed_containers(const Json& pod) const {
    const Json& volumes = dig(pod, "/spec/volumes");
    if (!dig(pod, "/spec/initContainers").empty() || !dig(pod, "/metadata/deletionTimestamp").is_null() ||
        std::any_of(volumes.begin(), volumes.end(), may_be_stale))
        return {};
    Json containers = dig(pod, "/spec/containers");
    for (Json& container : containers) {
        const auto name = new_names_.find(without_build(full_image_of(container)));
        // No registry has the build's own name.
        if (name == new_names_.end() || text_at(container, "/imagePullPolicy") == "Always") return {};
        container["image"] = name->second;
    }
    return containers;
}

}  // namespace kci
