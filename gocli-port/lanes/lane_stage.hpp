#pragma once

#include "base/files.hpp"
#include "lanes/result.hpp"
#include "settings/settings.hpp"
#include "system/waiting.hpp"

namespace kci {

struct LaneStage {
    std::string name;
    Strings argv;
    std::optional<std::chrono::seconds> limit;
    bool interruptible = true;
    bool is_script = false;  // of the user's
};

/// Runs one program of a lane. It prints into the private folder `scratch`. From there its output goes, without the
/// secrets that kci knows, to `log` and to standard error under the name `label`.
StageResult run_stage(const LaneStage& stage, const Environment& environment, const fs::path& scratch,
                      const fs::path& log, const std::string& label);

/// Puts a stage's log back, if a command has deleted it or cut it short.
void restore_log(const fs::path& scratch, const fs::path& log);

}  // namespace kci
