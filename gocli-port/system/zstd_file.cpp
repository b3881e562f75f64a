#include "system/zstd_file.hpp"

#include <fcntl.h>
#include <zstd.h>

#include <memory>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace kci {
namespace {

constexpr std::size_t chunk = 256 * KiB;

std::size_t checked(std::size_t result, const fs::path& file) {
    if (ZSTD_isError(result) != 0) fail<Damaged>("{} is damaged: {}", file.string(), ZSTD_getErrorName(result));
    return result;
}

}  // namespace

Compressor::Compressor(const fs::path& file, Effort effort)
    : file_(file),
      target_(open_file(file, O_WRONLY | O_CREAT | O_TRUNC)),
      context_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      packed_(chunk, '\0') {
    // Negative levels skip entropy coding: at -1 a third larger, and twice as fast in both directions.
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, effort == Effort::quick ? -1 : -1000);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
    if (effort == Effort::quick) ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_nbWorkers, 2);
}

void Compressor::write(std::string_view data, bool last) {
    throw_if_interrupted();
    ZSTD_inBuffer in{data.data(), data.size(), 0};
    std::size_t unflushed = 0;
    do {
        ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
        unflushed =
            checked(ZSTD_compressStream2(context_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_continue), file_);
        write_all(target_.get(), {packed_.data(), out.pos}, file_);
    } while (last ? unflushed != 0 : in.pos < in.size);
}

void compress_stream(int source, const fs::path& file) {
    Compressor compressor(file, Compressor::Effort::quick);
    std::string plain(chunk, '\0');
    while (const auto got = read_some(source, plain.data(), chunk, "the VM's memory"))
        compressor.add({plain.data(), got});
    compressor.finish();
}

void decompress_stream(const fs::path& file, int sink) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    const Fd source = open_file(file, O_RDONLY);
    std::string packed(chunk, '\0'), plain(chunk, '\0');
    std::size_t missing = 1;
    while (const auto got = read_some(source.get(), packed.data(), chunk, file)) {
        throw_if_interrupted();
        // zstd holds back the last input byte of a frame until all its output is taken.
        for (ZSTD_inBuffer in{packed.data(), got, 0}; in.pos < in.size;) {
            ZSTD_outBuffer out{plain.data(), chunk, 0};
            missing = checked(ZSTD_decompressStream(context.get(), &out, &in), file);
            write_all(sink, {plain.data(), out.pos}, "the VM's memory");
        }
    }
    if (missing != 0) fail<Damaged>("{} is damaged: it is cut short", file.string());
}

}  // namespace kci
