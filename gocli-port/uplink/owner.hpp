#pragma once

#include <netinet/in.h>

#include <optional>
#include <string_view>

namespace kci {

/// The user whose socket at `from` talks to `to`, as the kernel has it. Nothing if no process holds that socket.
std::optional<uid_t> user_behind(std::string_view protocol, const sockaddr_in& from, const sockaddr_in& to);

/// Whether `subuid`, the text of /etc/subuid, gives `user` to the owner of that number or name.
bool is_subordinate(uid_t user, uid_t owner, std::string_view owner_name, std::string_view subuid);

/// Whether that user is ours, one of our subordinate IDs or root.
bool comes_from_owner(std::string_view protocol, const sockaddr_in& from, const sockaddr_in& to);

/// False on a kernel that lacks sock_diag.
bool can_tell_users_apart();

}  // namespace kci
