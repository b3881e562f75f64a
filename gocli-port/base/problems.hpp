#pragma once

#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {

/// Gathers refusals, so that one run tells the user of them all.
class Problems {
  public:
    /// Unwinds a step that depends on something whose problem is already noted.
    struct Noted : UsageError {
        Noted() : UsageError("a setting is not valid") {}
    };

    /// Runs `step`, and notes its refusal. False if it was refused.
    bool check(const std::function<void()>& step);
    /// Refuses with all that was noted, if anything was.
    void require_none() const;

  private:
    Strings found_;
    bool skipped_ = false;
};

}  // namespace kci
