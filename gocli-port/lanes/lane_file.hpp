#pragma once

#include "base/files.hpp"
#include "settings/settings.hpp"
#include "system/waiting.hpp"

namespace kci {

/// The most that a GitHub Actions matrix holds.
inline constexpr std::size_t max_lanes = 256;
inline constexpr int max_shards = 64, max_retries = 10, max_repeats = 1000;

/// One cluster and one test command: a single combination of an entry's matrix.
struct Lane {
    std::string name;
    std::string entry;               // the name of the entry that it comes from
    std::string where;               // file:line of that entry
    Environment settings;            // KUBEVIRT_PROVIDER is always among them
    Environment variables;           // the file's `env`
    std::string command;             // for bash
    std::chrono::seconds timeout{};  // of each shard
    int shards = 1;
    std::string setup;  // for bash, before each run of the command
    int retries = 0;
    bool optional = false;
    std::string suite;  // its name or its folder; `command` runs it
    Strings suite_filters;
    std::string teardown;      // for bash, after each run of the command
    Strings files;             // that travel to a Job
    Json ci = Json::object();  // the file's wishes for CI engines
    int only_shard = 0;        // or 0 for all
    int repeat = 0;            // in a flake hunt

    [[nodiscard]] Strings shard_flag() const {
        return only_shard > 0 ? Strings{"--shard=" + std::to_string(only_shard)} : Strings();
    }
    /// "-2" for a lane that runs only that shard. The first has none, as in a run of all.
    [[nodiscard]] std::string shard_suffix() const { return only_shard > 1 ? "-" + std::to_string(only_shard) : ""; }
    [[nodiscard]] const std::string& provider() const { return settings.at("KUBEVIRT_PROVIDER"); }
};

using Lanes = std::vector<Lane>;

/// Expands the matrix. Whatever is wrong is refused with `origin` and the line.
Lanes parse_lanes(std::string_view text, const std::string& origin);
Lanes read_lanes(const fs::path& file);

/// In the file's order. Each of `wanted` is the name of a lane or of an entry, or a pattern as for files. Without any,
/// all lanes are meant.
Lanes select_lanes(Lanes lanes, const Strings& wanted);

}  // namespace kci
