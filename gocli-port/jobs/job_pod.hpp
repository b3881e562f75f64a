#pragma once

#include "base/text.hpp"
#include "system/waiting.hpp"

/// The hidden command that a Job's pod runs, and through which the runner talks to it with `kubectl exec`:
///
///     serve-lane run WORD...   waits for the files, runs `lane run WORD...`, and keeps the results while the runner
///     calls serve-lane put SIZE      takes the files from standard input serve-lane follow FROM   prints the log from
///     that byte, for a while serve-lane get           prints the results
///
/// The last three may be repeated after a lost connection.
namespace kci {

inline constexpr const char* job_command = "serve-lane";
/// Their exit statuses. kubectl may exit with 0 when its connection is cut.
inline constexpr int more_to_follow = 10, step_is_done = 11;
inline constexpr Duration longest_following = 60s;
/// After so long without the other, the runner gives a lane up, and a pod ends. Kubernetes then removes its Job.
inline constexpr Duration job_patience = 5min;

/// The exit status, or nothing if `words` is any other command line.
std::optional<int> served_in_job(const Strings& words);

}  // namespace kci
