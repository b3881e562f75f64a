#include "vfio/discovery.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <functional>

namespace kci::vfio {
namespace {

namespace fs = std::filesystem;

std::optional<int> to_number(const std::string& text) {
    int number = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
    return number;
}

std::string root_complex_of(const fs::path& device_link) {
    std::error_code error;
    for (const auto& part : fs::read_symlink(device_link, error)) {
        if (part.string().starts_with("pci")) return part;
    }
    return {};
}

std::optional<Location> locate_in_group(const fs::path& device, std::optional<int> group) {
    struct stat status = {};
    if (!group || ::stat(device.c_str(), &status) != 0) return std::nullopt;
    // sysfs gives each new folder a new inode number.
    return Location{.address = device.filename(),
                    .iommu_group = *group,
                    .numa_node = to_number(first_word(device / "numa_node")).value_or(-1),
                    .root_complex = root_complex_of(device),
                    .plug_id = status.st_ino};
}

std::vector<Location> reachable(const fs::path& root, const std::function<bool(const fs::path&)>& is_wanted) {
    std::vector<Location> found;
    for (const auto& node : entries(root / "dev/vfio")) {
        for (const auto& device : entries(root / "sys/kernel/iommu_groups" / node.filename() / "devices")) {
            if (!is_wanted(device)) continue;
            if (const auto location = locate_in_group(device, to_number(node.filename()))) found.push_back(*location);
        }
    }
    std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.address < b.address; });
    return found;
}

}  // namespace

std::vector<Location> discover(PciId id, const fs::path& root) {
    return reachable(root, [&](const fs::path& device) { return is_under_vfio(device, id); });
}

std::vector<Location> discover_mediated() {
    return reachable("/", [](const fs::path& device) { return !link_name(device / "mdev_type").empty(); });
}

std::optional<Location> locate(const fs::path& device) {
    return locate_in_group(device, to_number(link_name(device / "iommu_group")));
}

bool has_id(const fs::path& device, PciId id) {
    const auto has = [&](const std::string& prefix) {
        return first_word(device / (prefix + "vendor")) == id.vendor &&
               first_word(device / (prefix + "device")) == id.device;
    };
    return has("") || has("subsystem_");
}

bool is_under_vfio(const fs::path& device, PciId id) {
    return has_id(device, id) && link_name(device / "driver") == "vfio-pci";
}

std::string first_word(const fs::path& file) {
    std::string word;
    std::ifstream(file) >> word;
    return word;
}

std::string link_name(const fs::path& link) {
    std::error_code error;
    return fs::read_symlink(link, error).filename();
}

std::vector<fs::path> entries(const fs::path& folder) {
    std::vector<fs::path> paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        paths.push_back(entry->path());
    }
    return paths;
}

}  // namespace kci::vfio
