#include "vm/initrd.hpp"

#include <fcntl.h>

#include "base/text.hpp"

namespace kci {

void extend_initrd(const fs::path& initrd, const fs::path& cpio, const fs::path& extended) {
    fs::copy_file(initrd, extended, fs::copy_options::overwrite_existing);
    fs::permissions(extended, fs::perms::owner_read | fs::perms::owner_write);
    fs::resize_file(extended, (fs::file_size(extended) + 511) / 512 * 512);
    const Fd input = open_file(cpio, O_RDONLY), output = open_file(extended, O_WRONLY | O_APPEND);
    std::string buffer(MiB, '\0');
    while (const auto got = read_some(input.get(), buffer.data(), buffer.size(), cpio))
        write_all(output.get(), {buffer.data(), got}, extended);
}

}  // namespace kci
