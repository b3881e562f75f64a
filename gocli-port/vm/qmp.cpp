#include "vm/qmp.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include "system/sockets.hpp"

namespace kci {

Qmp::Qmp(fs::path socket, Duration patience)
    : path_(std::move(socket)), patience_(patience), socket_(connect_unix(path_, static_cast<int>(patience / 1s))) {
    if (!socket_) fail<TransportError>("cannot reach QEMU at {}: {}", path_.string(), std::strerror(errno));
    execute("qmp_capabilities");
}

Json Qmp::receive(Duration patience) {
    for (const auto start = Clock::now(); !contains(unread_, "\n"); throw_if_interrupted()) {
        if (Clock::now() - start > patience) return {};
        pollfd readable{.fd = socket_.get(), .events = POLLIN};
        if (::poll(&readable, 1, 100) <= 0) continue;
        std::array<char, 4096> buffer{};
        const ssize_t got = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
        if (got <= 0) fail<Rebuff>("QEMU closed its monitor {}", path_.string());
        unread_.append(buffer.data(), static_cast<std::size_t>(got));
    }
    const std::string line = unread_.substr(0, unread_.find('\n') + 1);
    unread_.erase(0, line.size());
    return parse_json(line, "QEMU's answer");
}

Json Qmp::send(const std::string& command, const Json& arguments, int fd) {
    std::string request = Json{{"execute", command}, {"arguments", arguments}, {"id", ++last_id_}}.dump() + "\n";
    iovec data{request.data(), request.size()};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
    if (fd >= 0) {
        message.msg_control = control.data();
        message.msg_controllen = control.size();
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof fd);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    if (::sendmsg(socket_.get(), &message, MSG_NOSIGNAL) != static_cast<ssize_t>(request.size())) {
        fail<Rebuff>("QEMU closed its monitor {}", path_.string());
    }
    while (true) {
        const Json reply = receive(patience_);
        if (reply.is_null())
            fail<TransportError>("an answer from QEMU at {} took more than {} s", path_.string(), patience_ / 1s);
        if (reply.contains("event")) events_.push_back(reply);
        if (dig(reply, "/id") != last_id_) continue;  // the greeting, or an event
        if (reply.contains("error")) fail<QmpRefusal>("QEMU refused {}: {}", command, text_at(reply, "/error/desc"));
        return dig(reply, "/return");
    }
}

Json Qmp::next_event(Duration patience) {
    if (events_.empty()) return receive(patience);
    Json event = std::move(events_.front());
    events_.pop_front();
    return event;
}

}  // namespace kci
