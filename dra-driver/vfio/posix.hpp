#pragma once
// System calls for code that is linked into static programs, and so cannot use the errors of kci_base.

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>

#include "base/fd.hpp"

namespace kci::vfio {

/// Passes a system call's result through, or throws "`action`: <reason>" when it is negative.
template <typename Result>
Result checked(Result result, const std::string& action) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), action);
    return result;
}

class Mapping {
  public:
    /// Zeroed private memory.
    explicit Mapping(std::size_t size) : Mapping(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) {}
    Mapping(std::size_t size, const Fd& file, off_t offset) : Mapping(size, MAP_SHARED, file.get(), offset) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { ::munmap(address_, size_); }

    char* data() const { return static_cast<char*>(address_); }
    std::size_t size() const { return size_; }

  private:
    Mapping(std::size_t size, int flags, int descriptor, off_t offset)
        : address_(::mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, offset)), size_(size) {
        if (address_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map memory");
    }

    void* address_;
    std::size_t size_;
};

}  // namespace kci::vfio
