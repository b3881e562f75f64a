#pragma once

#include "base/files.hpp"
#include "settings/settings.hpp"
#include "system/waiting.hpp"

namespace kci {

/// The most that a GitHub Actions matrix holds.
inline constexpr std::size_t max_lanes = 256;
inline constexpr int max_shards = 64, max_retries = 10;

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

    [[nodiscard]] const std::string& provider() const { return settings.at("KUBEVIRT_PROVIDER"); }
};

using Lanes = std::vector<Lane>;

/// Expands the matrix. Whatever is wrong is refused with `origin` and the line.
Lanes parse_lanes(std::string_view text, const std::string& origin);
Lanes read_lanes(const fs::path& file);

/// The lane of that name, or all lanes of the entry of that name. An empty name selects everything.
Lanes select_lanes(Lanes lanes, const std::string& name);

}  // namespace kci
