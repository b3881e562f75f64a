#include "guest/container_images.hpp"

#include "guest/bulk_input.hpp"
#include "model/image_name.hpp"
#include "system/progress.hpp"

namespace kci {

Strings load_image_archive(const Guest& guest, const ContainerRuntime& runtime, const fs::path& archive,
                           const std::string& name, std::string title) {
    if (title.empty()) title = archive;
    Phase::detail(fmt::format("{} imports {}", guest.vm.name(), rounded_size_text(fs::file_size(archive))));
    const Outcome outcome = run_on_files(guest, script_command(runtime.load_image, {name}), {archive},
                                         fmt::format("{} to import {}", guest.vm.name(), title));
    if (outcome.status != 0)
        fail("{} could not import {}:\n{}", guest.vm.name(), title, indent(last_lines(outcome.err, 5)));
    Strings names = split(outcome.out, '\n');
    if (names.empty()) fail("{} gives its image no full name. Pass one with `kci image load --name`.", title);
    // containerd keeps a name such as app:v1 as it is, while a pod that gives it asks for docker.io/library/app:v1.
    Strings full_names;
    for (const auto& given : names) {
        const auto parsed = ImageName::parse(given);
        const std::string full = parsed ? parsed->in_full() : given;
        if (!includes(names, full)) guest.run(script_command(runtime.name_image, {given, full}));
        if (!includes(full_names, full)) full_names.push_back(full);
    }
    return full_names;
}

}  // namespace kci
