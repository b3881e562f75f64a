#include "system/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "system/masking.hpp"
#include "system/progress.hpp"

namespace kci {

Lock::Lock(fs::path file, const std::string& what, Mode mode) : path_(std::move(file)) {
    bool announced = false;
    for (const auto start = Clock::now(); !acquire(mode); std::this_thread::sleep_for(20ms)) {
        throw_if_interrupted();
        if (Clock::now() - start > 300ms && !std::exchange(announced, true)) {
            note(fmt::format("Waiting for {}, which is held by {}", what, trim(read_file_or_empty(path_))));
        }
    }
    loose_end_ = loose_end("leaving " + what + " in order");
}

std::optional<Lock> Lock::if_free(fs::path file) {
    Lock lock(std::move(file));
    return lock.acquire(Mode::exclusive) ? std::optional(std::move(lock)) : std::nullopt;
}

bool Lock::acquire(Mode mode) {
    make_private_directory(path_.parent_path());
    Fd file = open_file(path_, O_RDWR | O_CREAT);
    if (::flock(file.get(), (mode == Mode::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) fail_errno("lock", path_);
        return false;
    }
    // The last holder unlinks the file, and may have done so after we opened it.
    struct stat status {};
    if (::fstat(file.get(), &status) != 0 || status.st_nlink == 0) return acquire(mode);

    const std::string holder =
        fmt::format("process {} ({})\n", ::getpid(), redact(join(split(read_file("/proc/self/cmdline"), '\0'), " ")));
    // Only a courtesy: `down` must get its lock on a full disk.
    if (::ftruncate(file.get(), 0) == 0) std::ignore = ::write(file.get(), holder.data(), holder.size());
    file_ = std::move(file);
    return true;
}

Lock::~Lock() {
    // Of several who share it, only the last gets it alone.
    if (file_ && ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0) ::unlink(path_.c_str());
}

}  // namespace kci
