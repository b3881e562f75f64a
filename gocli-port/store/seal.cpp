#include "store/seal.hpp"

#include <sys/stat.h>

#include "base/digest.hpp"
#include "store/format.hpp"
#include "system/process.hpp"

namespace kci {

struct SealedFile {
    std::uint64_t bytes = 0;
    std::int64_t modified = 0;  // in nanoseconds
    std::string sha256;         // empty for a file that an older kci made
};

struct Seal {
    std::map<std::string, SealedFile> files;
};

void fields(Codec& codec, SealedFile& value) {
    codec.required("bytes", value.bytes);
    codec.required("modified", value.modified);
    codec.optional("sha256", value.sha256);
}

void fields(Codec& codec, Seal& value) { codec.required("files", value.files); }

namespace {

const Format seal_format;
const std::string seal_name = "seal.json";

std::optional<SealedFile> look_at(const fs::path& file) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) return std::nullopt;
    return SealedFile{static_cast<std::uint64_t>(status.st_size),
                      status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

/// Empty if it is absent or cannot be read, which says nothing of the files.
Seal read_seal(const fs::path& folder) {
    Seal seal;
    breakage_of([&] { seal = seal_format.read<Seal>(folder / seal_name); });
    return seal;
}

bool is_broken_disk(const fs::path& file) {
    if (file.extension() != ".qcow2" || !find_program("qemu-img") || ::access(file.c_str(), R_OK) != 0) return false;
    // Its backing file is checked in its own turn.
    const Json alone{
        {"driver", "qcow2"}, {"backing", nullptr}, {"file", {{"driver", "file"}, {"filename", file.filename()}}}};
    const int status =
        run({.argv = {"qemu-img", "check", "-q", "-U", "json:" + alone.dump()}, .directory = file.parent_path()})
            .status;
    return status == 1 || status == 2;  // 3 means only that it wastes space
}

std::optional<std::string> fault_of(const fs::path& file, const SealedFile& sealed,
                                    const std::optional<SealedFile>& found) {
    if (!found) return "is missing";
    if (found->bytes == 0 && (sealed.bytes != 0 || sealed.sha256.empty())) return "is empty";
    if (found->bytes != sealed.bytes) return fmt::format("has {} bytes, not {}", found->bytes, sealed.bytes);
    if (found->modified == sealed.modified) return std::nullopt;
    if (sealed.sha256.empty()) return is_broken_disk(file) ? std::optional("is not a whole qcow2 disk") : std::nullopt;
    return sha256_of_file(file) == sealed.sha256 ? std::nullopt : std::optional("has the wrong checksum");
}

}  // namespace

void seal_folder(const fs::path& folder, const Strings& except) {
    Seal seal;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        const std::string name = entry.path().lexically_relative(folder);
        if (!entry.is_regular_file() || name == seal_name || includes(except, name)) continue;
        (seal.files[name] = look_at(entry).value()).sha256 = sha256_of_file(entry);
    }
    seal_format.write(folder / seal_name, seal);
}

void seal_copies(const fs::path& from, const fs::path& folder, const Strings& names) {
    Seal original = read_seal(from), seal;
    for (const auto& name : names)
        (seal.files[name] = look_at(folder / name).value()).sha256 = original.files[name].sha256;
    seal_format.write(folder / seal_name, seal);
}

bool is_sealed(const fs::path& folder) { return fs::exists(folder / seal_name); }

void seal_again(const fs::path& folder) {
    Strings names;
    for (const auto& file : read_seal(folder).files) names.push_back(file.first);
    if (!std::all_of(names.begin(), names.end(), [&](const std::string& name) { return fs::exists(folder / name); }))
        fail<Damaged>("it lacks a file that its seal lists");
    seal_copies(folder, folder, names);
}

std::optional<std::string> damage_in(const fs::path& folder, const Strings& needed) {
    Seal seal = read_seal(folder);
    for (const auto& name : needed) {
        if (!seal.files.contains(name)) seal.files[name] = {look_at(folder / name).value_or(SealedFile()).bytes, -1};
    }
    bool touched = false;
    for (auto& [name, sealed] : seal.files) {
        const auto found = look_at(folder / name);
        if (const auto fault = fault_of(folder / name, sealed, found)) return (folder / name).string() + " " + *fault;
        touched |= std::exchange(sealed.modified, found->modified) != found->modified;
    }
    // So that they are read only once. The folder's own time tells when it was last used, and stays.
    if (touched && find_program("qemu-img")) {
        breakage_of([&] {
            const auto used = fs::last_write_time(folder);
            seal_format.write(folder / seal_name, seal);
            fs::last_write_time(folder, used);
        });
    }
    return std::nullopt;
}

}  // namespace kci
