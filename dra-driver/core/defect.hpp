#pragma once

#include <array>

#include "base/names.hpp"

namespace kci::driver {

/// Only the tests' build has them. In every other, the compiler drops their code.
#ifdef KCI_DRIVER_DEFECTS
inline constexpr bool may_have_defects = true;
#else
inline constexpr bool may_have_defects = false;
#endif

/// One way in which the driver breaks a rule on request, to prove that `kci driver check` notices or that the
/// cluster copes.
enum class Defect {
    incomplete_pool,
    restless_slices,
    publishes_once,
    ignores_new_devices,
    ignores_failure,
    leaks_addresses,
    single_use_claims,
    keeps_devices,
    prepares_once,
    leaves_cdi_files,
    forgets_claims,
    crashes_after_reboot,
    unprepares_own_only,
    stale_lock,
    wrong_health,
    wrong_status,
    wrong_metadata,
    repeats_names,
    needs_clean_exit,
    forgets_offline,
    pins_version
};
constexpr auto names_of(Defect) {
    return std::array{"incomplete-pool",     "restless-slices",  "publishes-once",    "ignores-new-devices",
                      "ignores-failure",     "leaks-addresses",  "single-use-claims", "keeps-devices",
                      "prepares-once",       "leaves-cdi-files", "forgets-claims",    "crashes-after-reboot",
                      "unprepares-own-only", "stale-lock",       "wrong-health",      "wrong-status",
                      "wrong-metadata",      "repeats-names",    "needs-clean-exit",  "forgets-offline",
                      "pins-version"};
}

}  // namespace kci::driver
