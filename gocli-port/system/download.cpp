#include "system/download.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "base/http.hpp"
#include "base/text.hpp"
#include "system/progress.hpp"

namespace kci {
namespace {

constexpr int most_attempts = 5;
constexpr std::chrono::seconds longest_pause = 5min;

/// `offset` is the size of what has arrived. An attempt that gets further than all before it is not counted.
void fetch_patiently(const std::string& url, std::uint64_t offset, std::uint64_t largest, const FileSink& sink) {
    std::uint64_t furthest = offset;
    for (int attempt = 1;; ++attempt) {
        try {
            return fetch_url(url, offset, [&](std::string_view data, std::uint64_t place, std::uint64_t size) {
                if (std::max(size, place + data.size()) > largest)
                    fail<TooLarge>("{} is larger than {}. Is it the right address?", url, size_text(largest));
                sink(data, place, size);
                offset = place + data.size();
            });
        } catch (const PassingFailure& failure) {
            if (offset > furthest) attempt = 1;
            furthest = std::max(furthest, offset);
            if (attempt == most_attempts) fail<TransportError>("{} ({} attempts)", failure.what(), attempt);
            if (failure.retry_after > longest_pause)
                fail<TransportError>("{}. The server asks to wait {} s.", failure.what(), failure.retry_after.count());
            const auto pause = failure.retry_after > 0s ? failure.retry_after : 1s * (1 << (attempt - 1));
            note(fmt::format("Trying again in {} s: {}", pause.count(), failure.what()));
            for (const auto end = Clock::now() + pause; Clock::now() < end; std::this_thread::sleep_for(50ms))
                throw_if_interrupted();
        }
    }
}

/// Returns the size that the file had before.
std::uint64_t complete_file(const std::string& url, const fs::path& partial, std::uint64_t largest) {
    const Fd output = open_file(partial, O_WRONLY | O_CREAT | O_APPEND);
    const std::uint64_t earlier = fs::file_size(partial);
    const auto store = [&](std::string_view data, std::uint64_t offset, std::uint64_t size) {
        if (offset == 0) fs::resize_file(partial, 0);
        write_all(output.get(), data, partial);
        Phase::detail(fmt::format("{}: {}{}", url.substr(url.rfind('/') + 1), rounded_size_text(offset + data.size()),
                                  size == 0 ? "" : " of " + rounded_size_text(size)));
    };
    try {
        fetch_patiently(url, earlier, largest, store);
    } catch (const TooLarge&) {
        fs::remove(partial);
        throw;
    }
    return earlier;
}

}  // namespace

void download(const std::string& url, const std::string& sha256, const fs::path& file, std::uint64_t largest) {
    const fs::path partial = file.string() + std::string(StagedDirectory::suffix);
    const std::uint64_t earlier = complete_file(url, partial, largest);
    const std::string actual = sha256_of_file(partial);
    if (actual == sha256) return fs::rename(partial, file);
    fs::remove(partial);
    if (earlier > 0) return download(url, sha256, file, largest);  // the fault may lie in what another command left
    fail("{} has the wrong checksum: SHA-256 {}, expected {}. Try again, or use another mirror.", url, actual, sha256);
}

fs::path download_unpinned(const std::string& url, const fs::path& folder, std::uint64_t largest) {
    const StagedFile staged(folder / "unpinned");
    complete_file(url, staged.path(), largest);
    fs::path file = folder / sha256_of_file(staged.path());
    fs::rename(staged.path(), file);
    return file;
}

std::string download_text(const std::string& url) {
    std::string text;
    fetch_patiently(url, 0, 16 * MiB, [&](std::string_view data, std::uint64_t offset, std::uint64_t) {
        text.resize(offset);
        text += data;
    });
    return text;
}

std::string mirrored(const std::string& url, const std::string& mirror) {
    return mirror.empty() ? url : mirror + url.substr(url.find("://") + 2);
}

}  // namespace kci
