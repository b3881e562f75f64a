#pragma once

#include "system/process.hpp"

namespace kci {

/// A user's program. All that it has started ends with this object, or with this process if that is killed.
/// The kernel's parent-death signal reaches only the program itself, so a second kci keeps watch.
class GuardedChild {
  public:
    explicit GuardedChild(Command command);
    GuardedChild(const GuardedChild&) = delete;
    ~GuardedChild();

    std::optional<int> wait_for(Duration patience) { return child_->wait_for(patience); }

  private:
    std::string mark_;
    std::optional<Child> child_, watcher_;
    LooseEnd loose_end_;  // newer than the watcher's, which would name no program of the user's
};

/// If these are the words with which that second kci is run, it does its work.
bool served_as_watcher(const Strings& words);

}  // namespace kci
