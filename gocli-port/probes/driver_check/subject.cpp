#include "probes/driver_check/subject.hpp"

#include <set>

#include "cluster/driver_pods.hpp"
#include "devices/kinds.hpp"
#include "documents/embedded.hpp"
#include "documents/schema.hpp"
#include "install/workloads.hpp"
#include "model/addressing.hpp"
#include "model/image_name.hpp"
#include "probes/selector_judge.hpp"

namespace kci {
namespace {

constexpr std::uint64_t max_config_size = 256 * KiB;

Json all_of_kind(const Cluster& cluster, const std::string& collection) {
    return cluster.api().list(dra_path(cluster.spec.provider.dra_api, collection));
}

bool is_ours(const Cluster& cluster, const std::string& driver) {
    return cluster.spec.builtin_driver && includes(cluster.spec.offering.drivers(), driver);
}

std::string choose_driver(const Cluster& cluster, const std::string& wanted) {
    Strings names;
    for (const auto& slice : all_of_kind(cluster, "resourceslices")) {
        if (!includes(names, driver_of_slice(slice))) names.push_back(driver_of_slice(slice));
    }
    if (names.empty())
        fail(
            "no driver has published a ResourceSlice. `kci driver reload PATH` installs one, and `kci driver logs` "
            "shows its log.");
    if (!wanted.empty() && !includes(names, wanted))
        refuse("--driver=\"{}\" has no ResourceSlice. Give one of {}.", printable(wanted), join(names, ", "));
    if (!wanted.empty()) return wanted;
    Strings others = names;
    std::erase_if(others, [&](const std::string& name) { return is_ours(cluster, name); });
    if (others.size() > 1) refuse("the cluster has several drivers. Give --driver with one of {}.", join(names, ", "));
    return !others.empty() ? others.front() : includes(names, driver_name) ? driver_name : names.front();
}

Json choose_daemon_set(const Cluster& cluster, const std::string& driver, const std::string& wanted) {
    Json candidates = plugin_daemon_sets(cluster);
    Strings names;
    for (const auto& candidate : candidates) names.push_back(qualified_name(candidate));
    const auto narrow = [&](const std::function<bool(const Json&)>& fits) {
        Json fitting = Json::array();
        std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(fitting), fits);
        if (!fitting.empty()) candidates = fitting;
    };
    const Json installed = InstalledDriver::read(cluster).objects;
    narrow([&](const Json& one) { return qualified_name(one) == wanted; });
    narrow([&](const Json& one) { return is_builtin_plugin(one) == is_ours(cluster, driver); });
    narrow([&](const Json& one) { return contains(one.dump(), driver); });
    narrow([&](const Json& one) {
        return std::find(installed.begin(), installed.end(), reference_to(one)) != installed.end();
    });
    if (candidates.empty())
        fail("no DaemonSet mounts the kubelet's plugins_registry, so the pods of {} cannot be found.", driver);
    if (candidates.size() > 1 || (!wanted.empty() && !includes(names, wanted)))
        refuse("it is not clear which DaemonSet runs {}. Give --daemonset with one of {}.", driver, join(names, ", "));
    return reference_to(candidates.front());
}

/// The first class by name that has a free device, on the node that has the most. Our disks' class comes first.
void choose_devices(const Cluster& cluster, const CheckWishes& wishes, Subject& subject) {
    const std::string& wanted = wishes.device_class;
    std::vector<std::pair<std::string, Strings>> classes;
    Strings names, selectors;
    for (const auto& device_class : all_of_kind(cluster, "deviceclasses")) {
        const std::string name = names.emplace_back(text_at(device_class, "/metadata/name"));
        if (!wanted.empty() && name != wanted) continue;
        classes.emplace(name == class_of(default_kind) ? classes.begin() : classes.end(), name,
                        selectors_of(dig(device_class, "/spec")));
        append(selectors, selectors_of(dig(device_class, "/spec")));
    }
    if (classes.empty() && !wanted.empty())
        refuse("--class=\"{}\" is no DeviceClass. Give one of {}.", printable(wanted), join(names, ", "));
    std::set<DeviceId> held;
    for (const auto& claim : all_of_kind(cluster, "resourceclaims")) {
        for (const auto& device : allocated_devices(claim)) held.insert(device.id);
    }
    const auto devices = offered_devices(slices_of(cluster, subject.driver));
    const Judgements judgements = judge_selectors(cluster, selectors, devices);
    for (const auto& [name, own] : classes) {
        for (const int node : cluster.record.node_numbers()) {
            std::vector<OfferedDevice> members;
            std::size_t free = 0;
            for (const auto& device : devices) {
                const auto admits = [&](const std::string& selector) {
                    return includes(std::vector{Judgement::Is::yes, Judgement::Is::unknown},
                                    judgements.at({selector, device.id}).is);
                };
                if ((!device.node.empty() && device.node != node_name(node)) ||
                    !std::all_of(own.begin(), own.end(), admits))
                    continue;
                members.push_back(device);
                free += held.contains(device.id) || device.tainted ? 0 : 1;
            }
            if (free > subject.free || (free > 0 && wishes.prefers_worker && subject.node == cluster.control_plane()))
                std::tie(subject.device_class, subject.node, subject.devices, subject.free) =
                    std::tie(name, node, members, free);
        }
        if (subject.free > 0) return;
    }
    fail("{} has no free device in {}. `kci devices` shows its devices and their holders.", subject.driver,
         wanted.empty() ? "any DeviceClass" : "the class " + wanted);
}

}  // namespace

void CheckWishes::read(const fs::path& file) {
    if (!fs::is_regular_file(file) || fs::file_size(file) > max_config_size)
        refuse("--config={} is not a file of at most {}. Name one.", printable(file.string()),
               size_text(max_config_size));
    const auto documents = read_yaml(read_file(file), file);
    if (documents.size() != 1) refuse("{} must hold one YAML document, which starts with `version: 1`.", file.string());
    const YamlDocument& document = documents.front();
    require_schema(document, render_template("schemas/driver-check.yaml").front());
    parameters = dig(document.tree, "/parameters");
    image = trim(text_at(document.tree, "/image"));
    command = trim(text_at(document.tree, "/command"));
    if (!image.empty() && !ImageName::parse(image))
        refuse("{}: image \"{}\" is not valid. Give a name such as app:v1.", document.where("/image"),
               printable(image));
}

Json slices_of(const Cluster& cluster, const std::string& driver) {
    return all_of_kind(cluster, "resourceslices?fieldSelector=spec.driver%3D" + url_encode(driver));
}

Subject find_subject(const Cluster& cluster, const CheckWishes& wishes) {
    Subject subject{.driver = choose_driver(cluster, wishes.driver),
                    .parameters = wishes.parameters,
                    .image = wishes.image,
                    .command = wishes.command,
                    .other_provider = wishes.other_provider,
                    .upgrade = wishes.upgrade};
    subject.daemon_set = choose_daemon_set(cluster, subject.driver, wishes.daemon_set);
    choose_devices(cluster, wishes, subject);
    if (is_ours(cluster, subject.driver)) {
        if (subject.command.empty() && subject.image.empty()) subject.command = "device-probe";
        // The disks are to keep their data.
        if (subject.parameters.is_null() && kind_of(subject.devices.front().id.name) == default_kind)
            subject.parameters = {{"wipe", false}};
    }
    if (subject.image.empty()) subject.image = "localhost/kci/tools:v1";
    return subject;
}

}  // namespace kci
