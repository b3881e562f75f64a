#pragma once

#include <set>

#include "lanes/lane_file.hpp"
#include "lanes/result.hpp"

/// The two archives that pass between the runner and a Job's pod. docs/formats.md describes them.
namespace kci {

inline constexpr std::uint64_t max_parcel = GiB;

/// Relative to the current folder, which is how a pod knows it.
fs::path from_here(const fs::path& path);

/// By their paths from the current folder.
struct TravellingFiles {
    std::set<fs::path> files, folders;
    bool operator<(const TravellingFiles& other) const {
        return std::tie(files, folders) < std::tie(other.files, other.folders);
    }
};

/// The lane file, `files`, and what the lane's settings and scripts name below the current folder, less `artifacts`.
/// Refuses more than `max_parcel`.
TravellingFiles files_of(const Lane& lane, const fs::path& lane_file, const fs::path& artifacts);

void pack_files(const fs::path& parcel, const TravellingFiles& travelling);
void unpack_files_here(const fs::path& parcel);

void write_result(const fs::path& file, const LaneResult& result);
/// `result` is absent if the lane was refused.
void pack_results(const fs::path& parcel, const fs::path& result, const fs::path& artifacts);
/// It writes only below the lane's own folder in `artifacts`.
std::optional<LaneResult> unpack_results(const fs::path& parcel, const std::string& lane, const fs::path& artifacts);

}  // namespace kci
