#pragma once

#include <functional>

#include "vm/written_pages.hpp"

namespace kci {

/// What becomes of a RAM block's pages. Without either member, they all stay in the stream.
struct BlockPlace {
    fs::path new_file;                 // each goes there, at its own offset
    const PageSet* written = nullptr;  // only these stay, since a file has the others already
};

/// Reads QEMU's migration stream to its end, and hands what remains of it to `keep`. That is a stream that QEMU loads
/// once it has mapped the blocks' files.
///
/// QEMU can leave RAM out of a stream by itself only if the VM has a shared mapping, which a restored VM does not.
void split_memory(int stream, const std::function<BlockPlace(const std::string& block)>& place_of,
                  const std::function<void(std::string_view)>& keep);

}  // namespace kci
