#pragma once

#include <mutex>

#include "base/error.hpp"

namespace kci {

/// Guards a connection that serves one thread at a time. A second thread is a fault of kci's, and fails at once.
class OneThread {
  public:
    explicit OneThread(const char* what) : what_(what) {}

    [[nodiscard]] std::unique_lock<std::recursive_mutex> claim() {
        std::unique_lock lock(mutex_, std::try_to_lock);
        if (!lock) fail<std::logic_error>("{} is used by two threads. This is a fault of kci.", what_);
        return lock;
    }

  private:
    const char* what_;
    std::recursive_mutex mutex_;
};

}  // namespace kci
