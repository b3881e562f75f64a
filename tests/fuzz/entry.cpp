#include <cstdint>
#include <cstdlib>

#include "base/files.hpp"
#include "fuzz.hpp"

namespace {

const kci::FuzzTarget* target = nullptr;

}  // namespace

/// FUZZ_TARGET names the target. Its samples are put in the corpus, which is the last argument.
// NOLINTNEXTLINE(readability-identifier-naming,readability-non-const-parameter): libFuzzer fixes both.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    const char* name = std::getenv("FUZZ_TARGET");
    target = &kci::fuzz_targets().at(name != nullptr ? name : "");
    const kci::fs::path corpus = (*arguments)[*count - 1];
    for (std::size_t index = 0; index < target->samples.size() && kci::fs::is_directory(corpus); ++index)
        kci::write_file(corpus / fmt::format("sample-{}", index), target->samples[index]);
    return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        target->check({reinterpret_cast<const char*>(data), size});
    } catch (const kci::UsageError&) {
        // A refusal is a right answer.
    }
    return 0;
}
