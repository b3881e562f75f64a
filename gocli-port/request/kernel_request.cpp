#include "request/kernel_request.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/digest.hpp"
#include "plan/topology.hpp"
#include "system/archive.hpp"

namespace kci {
namespace {

constexpr TextSetting kernel_setting("KUBEVIRTCI_KERNEL");

[[noreturn]] void refuse_package(const Settings& settings, const std::string& why) {
    refuse("{} is not a kernel's package: {}. Give the linux-image-*.deb of `make bindeb-pkg`, without -dbg.",
           settings.quote(kernel_setting), why);
}

Strings configuration_in(const fs::path& package, const Settings& settings) {
    Strings lines;
    bool has_kernel = false;
    const auto fault = breakage_of([&] {
        read_package(package, [&](const std::string& name, const auto& read) {
            if (name.starts_with("boot/config-")) lines = split(read(), '\n');
            has_kernel |= name.starts_with("boot/vmlinuz-");
            return lines.empty() || !has_kernel;
        });
    });
    if (fault || lines.empty() || !has_kernel)
        refuse_package(settings, fault.value_or("it lacks boot/config-RELEASE or boot/vmlinuz-RELEASE"));
    return lines;
}

Strings needed_options(const GuestSpec& guest, bool selinux) {
    const Json needs = render_template("kernel-needs.yaml").front();
    Strings options = needs.at("always");
    for (const auto& [group, applies] :
         {std::pair{"topology", guest.has_topology()}, {"cards", guest.machine.card_network}, {"selinux", selinux}}) {
        if (applies) append(options, needs.at(group).get<Strings>());
    }
    return options;
}

void require_options(const Strings& configuration, const Strings& needed, const Settings& settings) {
    Strings lacking;
    for (const auto& option : needed) {
        const auto is_set = [&](const char* value) { return includes(configuration, "CONFIG_" + option + value); };
        if (!is_set("") && !is_set("=y") && !is_set("=m")) lacking.push_back("CONFIG_" + option);
    }
    if (!lacking.empty()) {
        refuse("{} lacks what the nodes need: {}. Set that in its configuration, and build it again.",
               settings.quote(kernel_setting), join(lacking, ", "));
    }
}

/// They become a part of each source, and so of its key.
void add_headers(std::vector<ModuleSource>& modules, const fs::path& package, const Settings& settings) {
    const fs::path headers = headers_beside(package);
    for (auto& source : modules) {
        if (source.is_vgpu) {
            refuse(
                "{} cannot serve vGPUs, whose module is built from the source of Debian's kernel. Unset it, or "
                "take them out of the topology.",
                settings.quote(kernel_setting));
        }
        if (headers == package || !fs::is_regular_file(headers)) {
            refuse(
                "{} has no linux-headers package of the same name beside it, and {} must be compiled with that. "
                "Keep both as `make bindeb-pkg` writes them.",
                settings.quote(kernel_setting), source.title);
        }
        source.files["kci-headers.deb"] = read_file(headers);
    }
}

}  // namespace

Tailoring asked_tailoring(const Settings& settings) {
    Tailoring tailoring{.kernel = settings.text(kernel_setting),
                        .selinux = settings.text("KUBEVIRTCI_SELINUX") != "off",
                        .keepalived = asked_control_planes(settings) > 1};
    if (tailoring.kernel.empty()) return tailoring;
    if (const auto fault =
            breakage_of([&] { tailoring.kernel_digest = short_digest(remembered_sha256(tailoring.kernel)); }))
        refuse_package(settings, *fault);
    return tailoring;
}

void fit_own_kernel(const Settings& settings, const GuestSpec& guest, ImageRecipe& recipe) {
    const Tailoring& tailoring = recipe.tailoring;
    if (tailoring.kernel.empty()) return;
    require_options(configuration_in(tailoring.kernel, settings), needed_options(guest, tailoring.selinux), settings);
    add_headers(recipe.modules, tailoring.kernel, settings);
}

fs::path headers_beside(const fs::path& kernel) {
    return kernel.parent_path() /
           boost::replace_first_copy(kernel.filename().string(), "linux-image-", "linux-headers-");
}

}  // namespace kci
