#include "guest/container_images.hpp"

#include "model/image_name.hpp"
#include "system/archive.hpp"

namespace kci {

void require_image_archive(const fs::path& archive) {
    if (!fs::is_regular_file(archive))
        refuse("{} is not a file. Give an archive from `docker save`, `podman save` or skopeo.", archive.string());
    bool has_index = false;
    const auto note_index = [&](const std::string& name) {
        has_index |= name == "manifest.json" || name == "index.json";
        return fs::path();
    };
    if (breakage_of([&] { unpack_files(archive, note_index); }) || !has_index)
        refuse("{} is not a whole Docker or OCI archive. Make one with `docker save`, `podman save` or skopeo.",
               archive.string());
}

Strings load_image_archive(const Guest& guest, const ContainerRuntime& runtime, const fs::path& archive,
                           const std::string& name) {
    Decompressor plain(archive);
    const Outcome outcome =
        guest.try_run(script_command(runtime.load_image, {name}), {.more_input = [&] { return plain.next(); }},
                      guest.deadline.tick({fmt::format("{} to import {}", guest.vm.name(), archive.string())}));
    if (outcome.status != 0)
        fail("{} could not import {}:\n{}", guest.vm.name(), archive.string(), indent(last_lines(outcome.err, 5)));
    Strings names = split(outcome.out, '\n');
    if (names.empty())
        fail("{} gives its image no full name. Pass one with `kci image load --name`.", archive.string());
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
