#include "jobs/parcel.hpp"

#include "lanes/lane_environment.hpp"
#include "store/format.hpp"
#include "system/archive.hpp"
#include "system/progress.hpp"

namespace kci {

struct ParcelFolders {
    Strings folders;
};

void fields(Codec& codec, ParcelFolders& value) { codec.required("folders", value.folders); }

void fields(Codec& codec, StageResult& value) {
    codec.required("name", value.name);
    codec.required("seconds", value.seconds);
    codec.required("status", value.status);
    codec.required("problem", value.problem);
    codec.required("output", value.output);
    codec.required("made_good", value.made_good);
}

void fields(Codec& codec, LaneResult& value) {
    codec.required("verdict", value.verdict);
    codec.required("status", value.status);
    codec.required("stages", value.stages);
}

namespace {

const Format parcel_format{.remedy = "Build the image with this kci."};
const std::string parcel_head = "parcel.json", parcel_files = "files/";

bool stays_below(const fs::path& path) {
    return !path.empty() && path.is_relative() && std::count(path.begin(), path.end(), "..") == 0;
}

/// Those of a script's words that are files here, and those with a slash that are folders.
Strings paths_among_words(std::string script) {
    std::replace_if(
        script.begin(), script.end(),
        [](char c) {
            return contains("\n\t\"'=;|&<>()", {&c, 1});
        },
        ' ');
    Strings words = split(script, ' ');
    std::erase_if(words, [](const std::string& word) {
        std::error_code unseen;
        const bool is_folder = contains(word, "/") && fs::is_directory(word, unseen) && from_here(word) != ".";
        return !stays_below(word) || !(is_folder || fs::is_regular_file(word, unseen));
    });
    return words;
}

void add_tree(TravellingFiles& found, const fs::path& path, const fs::path& left_out) {
    if (path == left_out) return;
    std::error_code dangling;
    const fs::path real = fs::canonical(path, dangling);
    if (dangling) return;
    const bool is_cycle =
        fs::is_symlink(path) && stays_below(fs::canonical(fs::absolute(path).parent_path()).lexically_relative(real));
    if (is_cycle || !stays_below(from_here(real)))
        return warn(
            fmt::format("the link {} leads up or out of the current folder, and does not travel.", path.string()));
    if (fs::is_regular_file(path)) found.files.insert(path);
    if (!fs::is_directory(path) || !found.folders.insert(path).second) return;
    for (const auto& entry : list_directory(path)) add_tree(found, entry.lexically_normal(), left_out);
}

void add_as_it_is(ArchiveWriter& archive, const fs::path& name, const fs::path& file) {
    archive.add_file(parcel_files + name.string(), file, static_cast<int>(fs::status(file).permissions()) & 0777);
}

/// Returns the file that holds the head, if there is one.
std::optional<fs::path> unpack_below(const fs::path& parcel, const fs::path& folder, const std::string& only) {
    const fs::path head = parcel.string() + ".json";
    fs::remove(head);
    unpack_files(parcel, [&](const std::string& name) {
        if (name == parcel_head) return head;
        const bool is_wanted = name.starts_with(parcel_files + only) && stays_below(name.substr(parcel_files.size()));
        if (!is_wanted) return fs::path();
        fs::path target = folder / name.substr(parcel_files.size());
        ::unlink(target.c_str());  // it may be read-only
        return target;
    });
    return fs::exists(head) ? std::optional(head) : std::nullopt;
}

}  // namespace

fs::path from_here(const fs::path& path) {
    return (fs::absolute(path) / "").lexically_normal().parent_path().lexically_relative(fs::current_path());
}

TravellingFiles files_of(const Lane& lane, const fs::path& lane_file, const fs::path& artifacts) {
    Strings named = lane.files;
    named.push_back(lane_file);
    if (contains(lane.suite, "/")) named.push_back(lane.suite);
    for (const auto& path : named) {
        if (!fs::exists(path) || !stays_below(from_here(path)))
            refuse("{} cannot travel to a Job. Name a file below the current folder.", printable(path));
    }
    for (const auto& path : paths_in_settings(lane)) {
        if (stays_below(from_here(path))) {
            named.push_back(path);
        } else {
            warn(fmt::format("lane {}: {} is outside the current folder, so the image must have it.", lane.name, path));
        }
    }
    append(named, paths_among_words(join({lane.setup, lane.command, lane.teardown}, " ")));
    TravellingFiles found;
    for (const auto& path : named) add_tree(found, from_here(path), from_here(artifacts));
    std::uint64_t bytes = 0;
    for (const auto& file : found.files) bytes += fs::file_size(file);
    if (bytes > max_parcel)
        refuse("its files come to {}, and a Job takes {}. Put the large ones in the image.", rounded_size_text(bytes),
               size_text(max_parcel));
    return found;
}

void pack_files(const fs::path& parcel, const TravellingFiles& travelling) {
    const fs::path head = parcel.string() + ".json";
    parcel_format.write(head, ParcelFolders{{travelling.folders.begin(), travelling.folders.end()}});
    ArchiveWriter archive(parcel, ArchiveWriter::Format::zstd_tar);
    archive.add_file(parcel_head, head);
    for (const auto& file : travelling.files) add_as_it_is(archive, file, file);
    archive.close();
}

void unpack_files_here(const fs::path& parcel) {
    const auto head = parcel_format.read<ParcelFolders>(unpack_below(parcel, ".", "").value());
    for (const auto& folder : head.folders) fs::create_directories(folder);
}

void write_result(const fs::path& file, const LaneResult& result) { parcel_format.write(file, result); }

void pack_results(const fs::path& parcel, const fs::path& result, const fs::path& artifacts) {
    StagedFile staged(parcel);
    ArchiveWriter archive(staged.path(), ArchiveWriter::Format::zstd_tar);
    std::error_code absent;
    for (const auto& file :
         fs::recursive_directory_iterator(artifacts, fs::directory_options::skip_permission_denied, absent)) {
        if (file.is_regular_file(absent) && ::access(file.path().c_str(), R_OK) == 0)
            add_as_it_is(archive, file.path().lexically_relative(artifacts), file);
    }
    if (fs::exists(result)) archive.add_file(parcel_head, result);
    archive.close();
    staged.commit(0600);
}

std::optional<LaneResult> unpack_results(const fs::path& parcel, const std::string& lane, const fs::path& artifacts) {
    const auto head = unpack_below(parcel, artifacts, lane + "/");
    return head ? std::optional(parcel_format.read<LaneResult>(*head)) : std::nullopt;
}

}  // namespace kci
