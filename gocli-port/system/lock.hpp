#pragma once

#include <optional>

#include "base/files.hpp"

namespace kci {

/// A lock between kci processes. The kernel releases it when its holder dies.
class Lock {
  public:
    enum class Mode { exclusive, shared };

    /// Waits for the lock, saying who holds it. `what` names the thing that it protects.
    Lock(fs::path file, const std::string& what, Mode mode = Mode::exclusive);
    static std::optional<Lock> if_free(fs::path file);
    Lock(Lock&&) = default;
    ~Lock();

  private:
    explicit Lock(fs::path file) : path_(std::move(file)) {}
    bool acquire(Mode mode);

    fs::path path_;
    Fd file_;
    LooseEnd loose_end_;
};

/// The lock that covers a folder lies beside it, so that it can be held while the folder comes and goes.
inline fs::path lock_of(const fs::path& folder) {
    return folder.parent_path() / ("." + folder.filename().string() + ".lock");
}

}  // namespace kci
