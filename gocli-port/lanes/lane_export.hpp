#pragma once

#include "lanes/lane_file.hpp"

namespace kci {

/// What a CI engine needs to run each lane on a machine of its own.
struct LaneExport {
    Lanes lanes;
    fs::path file;           // relative to the folder that the engine starts in
    std::string image;       // a container image that holds kci
    std::string cache_from;  // may be empty
    Strings chosen;          // the names and patterns that were given
};

/// `format` is github, prow or job.
std::string export_lanes(const std::string& format, const LaneExport& source);

}  // namespace kci
