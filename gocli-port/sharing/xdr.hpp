#pragma once

#include <endian.h>

#include <cstring>

#include "base/error.hpp"

/// The encoding of RFC 4506, as far as NFS needs it.
namespace kci {

class XdrReader {
  public:
    explicit XdrReader(std::string_view message) : rest_(message) {}

    std::uint32_t word() {
        std::uint32_t value = 0;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return be32toh(value);
    }
    std::uint64_t wide() {
        const std::uint64_t high = word();
        return high << 32 | word();
    }
    std::string_view bytes() {
        const std::size_t size = word();
        return take((size + 3) / 4 * 4).substr(0, size);
    }

  private:
    std::string_view take(std::size_t size) {
        if (size > rest_.size()) fail("the message is cut short");
        return std::exchange(rest_, rest_.substr(size)).substr(0, size);
    }

    std::string_view rest_;
};

struct XdrWriter {
    std::string message;

    XdrWriter& word(std::uint32_t value) {
        value = htobe32(value);
        message.append(reinterpret_cast<const char*>(&value), sizeof value);
        return *this;
    }
    XdrWriter& wide(std::uint64_t value) { return word(value >> 32).word(static_cast<std::uint32_t>(value)); }
    XdrWriter& flag(bool value) { return word(value ? 1 : 0); }
    XdrWriter& bytes(std::string_view value) {
        word(value.size()).message.append(value).append(-value.size() % 4, '\0');
        return *this;
    }
};

}  // namespace kci
