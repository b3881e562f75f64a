#include "install/user_driver.hpp"

#include "cluster/readiness.hpp"
#include "documents/objects.hpp"
#include "guest/container_images.hpp"
#include "install/workloads.hpp"

namespace kci {

UserDriver read_user_driver(const fs::path& path) {
    if (!fs::exists(path))
        refuse(
            "KUBEVIRTCI_DRA_DRIVER={} does not exist. Give `none`, or the path of your manifests and image archives.",
            path.string());
    UserDriver driver{Json::array()};
    std::vector<fs::path> manifests;
    std::uint64_t bytes = 0;
    for (const auto& file : fs::is_directory(path) ? list_directory(path) : std::vector{path}) {
        const std::string suffix = lower(file.extension().string());
        if (file.filename().string().starts_with('.') || fs::is_directory(file)) continue;
        if (includes(Strings{".yaml", ".yml", ".json"}, suffix)) {
            if (!fs::is_regular_file(file)) refuse("{} is not an ordinary file. Remove it.", file.string());
            bytes += fs::file_size(manifests.emplace_back(file));
            if (bytes > max_manifests_size) {
                refuse("{} makes the driver's manifests larger than {}. Is it a manifest?", file.string(),
                       size_text(max_manifests_size));
            }
        } else if (includes(Strings{".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst"}, suffix)) {
            driver.archives.push_back(file);
        }
    }
    YamlBudget budget;
    for (const auto& file : manifests) {
        for (auto& object : read_manifests(read_file(file), file, &budget)) driver.objects.push_back(std::move(object));
    }
    std::for_each(driver.archives.begin(), driver.archives.end(), require_image_archive);
    if (driver.objects.empty())
        refuse("KUBEVIRTCI_DRA_DRIVER={} holds no manifest. Put the driver's *.yaml files there.", path.string());
    return driver;
}

void install_user_driver(const Cluster& cluster, const UserDriver& driver, bool replace) {
    cluster.on_each_node([&](const Cluster& job, int node) {
        for (const auto& archive : driver.archives)
            load_image_archive(job.guest(node), runtime_called(job.spec.runtime), archive);
    });
    apply_manifests(cluster, driver.objects);
    if (replace) restart_workloads(cluster, driver.objects);
    await_objects(cluster, workloads_among(driver.objects));
    if (cluster.spec.device_api != DeviceApi::dra) return;
    await_no_gap(cluster, "your driver's ResourceSlices", [&] {
        return cluster.api().list(dra_path(cluster.spec.provider.dra_api, "resourceslices")).empty()
                   ? "it has published none"
                   : "";
    });
}

}  // namespace kci
