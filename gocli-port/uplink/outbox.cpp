#include "uplink/outbox.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "base/text.hpp"
#include "model/host_links.hpp"
#include "system/waiting.hpp"

namespace kci {

void send_from_outbox(const fs::path& node_folder, const Fd& connection) {
    const timeval patience{.tv_sec = 60};
    ::setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    std::string token(outbox_token_digits, '\0');
    ::recv(connection.get(), token.data(), token.size(), MSG_WAITALL);
    if (!is_hex(token, outbox_token_digits)) return;
    // The node learns of a failure from the stream's early end.
    breakage_of([&] {
        for (const auto& path : list_directory(node_folder / outbox_folder(token))) {
            const Fd file = open_file(path, O_RDONLY);
            for (ssize_t sent = 0; (sent = ::sendfile(connection.get(), file.get(), nullptr, GiB)) != 0;) {
                if (sent < 0) return;
            }
        }
    });
}

}  // namespace kci
