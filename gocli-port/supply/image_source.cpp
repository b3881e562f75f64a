#include "supply/image_source.hpp"

#include <fcntl.h>
#include "base/error.hpp"
#include "model/image_name.hpp"
#include "supply/image_layout.hpp"
#include "system/process.hpp"
#include "system/sparse_file.hpp"

namespace kci {
namespace {

Strings installed_engines() {
    Strings engines{"docker", "podman"};
    std::erase_if(engines, [](const std::string& engine) { return !find_program(engine); });
    return engines;
}

bool names_an_image(const std::string& source) {
    return !fs::is_regular_file(source) && !has_archive_suffix(source) && ImageName::parse(source);
}

void save_from_engine(const std::string& image, const fs::path& archive) {
    Strings complaints;
    for (const auto& engine : installed_engines()) {
        const Outcome outcome = run({.argv = {engine, "save", "--output", archive, image}});
        if (outcome.status == 0) return;
        complaints.push_back(fmt::format("{}: {}", engine, trim(last_lines(outcome.err, 3))));
    }
    refuse("{} is not a file, and no local store gives an image of that name. Build it, or give an archive.\n{}", image,
           indent(join(complaints, "\n")));
}

void save_standard_input(const fs::path& archive) {
    const Fd output = open_file(archive, O_WRONLY | O_CREAT);
    std::string buffer(MiB, '\0');
    while (const auto got = read_some(STDIN_FILENO, buffer.data(), buffer.size(), "standard input")) {
        throw_if_interrupted();
        write_all(output.get(), {buffer.data(), got}, archive);
    }
    if (breakage_of([&] { image_names_in(archive); }))
        refuse(
            "standard input is not a whole Docker or OCI archive. Pipe in the output of `docker save` or `podman "
            "save`.");
}

}  // namespace

fs::path archive_of(const std::string& source, const fs::path& spare) {
    if (source == standard_input) {
        save_standard_input(spare);
    } else if (names_an_image(source)) {
        save_from_engine(source, spare);
    } else {
        return source;
    }
    return spare;
}

std::optional<std::string> digest_of_source(const std::string& source) {
    if (source != standard_input && fs::is_regular_file(source)) return quick_checksum(source);
    for (const auto& engine : names_an_image(source) ? installed_engines() : Strings()) {
        const Outcome outcome = run({.argv = {engine, "image", "inspect", "--format", "{{.Id}}", source}});
        if (outcome.status == 0 && !outcome.out.empty()) return outcome.out;
    }
    return std::nullopt;
}

bool has_archive_suffix(const fs::path& file) {
    return includes(Strings{".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst", ".tzst"}, lower(file.extension().string()));
}

void require_image_source(const std::string& source) {
    if (source == standard_input) {
        if (::isatty(STDIN_FILENO) != 0)
            refuse("- reads an archive from standard input, which is a terminal. Pipe one in.");
    } else if (!names_an_image(source)) {
        image_names_in(source);
    } else if (installed_engines().empty()) {
        refuse(
            "{} is not a file, and neither docker nor podman is installed to hold an image of that name. Give an "
            "archive.",
            source);
    }
}

std::string name_in_podman(const std::string& given) {
    const auto name = ImageName::parse("localhost/" + given);
    return name ? name->in_full() : "";
}

}  // namespace kci
