#pragma once

#include <memory>

#include "base/files.hpp"

struct ZSTD_CCtx_s;

namespace kci {

/// Writes one checksummed zstd frame.
class Compressor {
  public:
    /// With `hardly`, it takes little more time than a copy.
    enum class Effort { quick, hardly };
    Compressor(const fs::path& file, Effort effort);

    void add(std::string_view data) { write(data, false); }
    void finish() { write({}, true); }

  private:
    void write(std::string_view data, bool last);

    fs::path file_;
    Fd target_;
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
    std::string packed_;
};

/// Stores all that `source` yields.
void compress_stream(int source, const fs::path& file);
/// Fails if the file is cut short or its checksum is wrong.
void decompress_stream(const fs::path& file, int sink);

}  // namespace kci
