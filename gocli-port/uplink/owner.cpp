#include "uplink/owner.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <sys/socket.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "system/sockets.hpp"

namespace kci {

std::optional<uid_t> user_behind(std::string_view protocol, const sockaddr_in& from, const sockaddr_in& to) {
    const bool tcp = protocol == "tcp";
    // For UDP the kernel takes the addresses as those of a packet to the socket, not as the socket's own.
    const sockaddr_in &source = tcp ? from : to, &destination = tcp ? to : from;
    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
               {.sdiag_family = AF_INET,
                .sdiag_protocol = static_cast<std::uint8_t>(tcp ? IPPROTO_TCP : IPPROTO_UDP),
                .idiag_states = ~0U,
                .id = {.idiag_sport = source.sin_port,
                       .idiag_dport = destination.sin_port,
                       .idiag_src = {source.sin_addr.s_addr},
                       .idiag_dst = {destination.sin_addr.s_addr},
                       .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        nlmsghdr header;
        inet_diag_msg body;
    } answer{};
    const Fd kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    if (::send(kernel.get(), &question, sizeof question, 0) < 0 ||
        ::recv(kernel.get(), &answer, sizeof answer, 0) != sizeof answer ||
        answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return std::nullopt;
    // A socket that has been closed shows as root's. For one that is gone, the kernel offers a listener on its port.
    if (answer.body.idiag_inode == 0 || answer.body.idiag_state == TCP_LISTEN) return std::nullopt;
    return answer.body.idiag_uid;
}

bool is_subordinate(uid_t user, uid_t owner, std::string_view owner_name, std::string_view subuid) {
    const Strings lines = split(subuid, '\n');
    return std::any_of(lines.begin(), lines.end(), [&](const std::string& line) {
        const Strings range = split(line, ':');
        if (range.size() != 3 || (range[0] != owner_name && range[0] != std::to_string(owner))) return false;
        const auto first = to_integer(range[1]), count = to_integer(range[2]);
        return first && count && user >= *first && user - *first < *count;
    });
}

bool comes_from_owner(std::string_view protocol, const sockaddr_in& from, const sockaddr_in& to) {
    const auto user = user_behind(protocol, from, to);
    const uid_t owner = ::geteuid();
    if (!user || *user == owner || *user == 0) return user.has_value();
    const passwd* account = ::getpwuid(owner);
    return is_subordinate(*user, owner, account != nullptr ? account->pw_name : "", read_file_or_empty("/etc/subuid"));
}

bool can_tell_users_apart() {
    const Fd listener = bind_loopback(0, "tcp"), caller = bind_loopback(0, "tcp");
    sockaddr_in address = local_address(listener);
    return ::listen(listener.get(), 1) == 0 && ::connect(caller.get(), generic(address), sizeof address) == 0 &&
           user_behind("tcp", local_address(caller), address) == ::geteuid();
}

}  // namespace kci
