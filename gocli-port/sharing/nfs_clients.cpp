#include "sharing/nfs_clients.hpp"

#include <random>

namespace kci {
namespace {

/// A guest must not use up the host's memory, or the descriptors that the node's network needs.
constexpr std::size_t most_clients = 64, most_opens = 100'000, most_locked_files = 10'000;

template <typename State>
auto of_file(std::map<NfsClient::Holder, State>& states, const std::string& handle) {
    return std::pair(states.lower_bound({handle, ""}), states.lower_bound({handle + '\0', ""}));
}

}  // namespace

std::uint64_t random_number() {
    thread_local std::mt19937_64 source(std::random_device{}());
    return source();
}

StateId StateId::read(XdrReader& in) { return {static_cast<std::uint32_t>(in.wide() >> 32), in.wide()}; }

StateId NfsClient::open(const Holder& holder) {
    if (opens_.size() >= most_opens) throw FileError{ENOSPC};
    StateId& id = opens_[holder];
    ++id.changes;
    return id;
}

StateId NfsClient::reduce_open(const std::string& handle, const StateId& named, bool stays_open) {
    const auto [first, end] = of_file(opens_, handle);
    const auto found = std::find_if(first, end, [&](const auto& one) { return one.second.number == named.number; });
    if (found == end) throw FileError{nfs_bad_state};
    // The same owner has opened it again meanwhile.
    if (named.changes != 0 && named.changes < found->second.changes) throw FileError{nfs_old_state};
    const StateId changed{++found->second.changes, named.number};
    if (!stays_open) opens_.erase(found);
    return changed;
}

bool NfsClient::has_open(const std::string& handle) {
    const auto [first, end] = of_file(opens_, handle);
    return first != end;
}

void NfsClient::forget_opens(const std::string& handle) {
    const auto [first, end] = of_file(opens_, handle);
    opens_.erase(first, end);
}

FileLocks* NfsClient::locks_of(const Holder& holder) { return locks_.contains(holder) ? &locks_.at(holder) : nullptr; }

FileLocks& NfsClient::locks_named(const std::string& handle, const StateId& named) {
    const auto [first, end] = of_file(locks_, handle);
    const auto found = std::find_if(first, end, [&](const auto& one) { return one.second.id.number == named.number; });
    if (found == end) throw FileError{nfs_bad_state};
    return found->second;
}

FileLocks& NfsClient::add_locks(const Holder& holder, Fd file) {
    if (locks_.size() >= most_locked_files) throw FileError{ENOSPC};
    return locks_[holder] = {.file = std::move(file)};
}

void NfsClient::free_locks(const StateId& named) {
    std::erase_if(locks_, [&](const auto& one) { return one.second.id.number == named.number; });
}

void NfsClient::forget_mount(std::string_view id) {
    const auto lies_there = [&](const auto& one) { return mount_id_in(one.first.first) == id; };
    std::erase_if(opens_, lies_there);
    std::erase_if(locks_, lies_there);
}

bool NfsClient::has(const StateId& named) const {
    return std::ranges::any_of(opens_, [&](const auto& one) { return one.second.number == named.number; }) ||
           std::ranges::any_of(locks_, [&](const auto& one) { return one.second.id.number == named.number; });
}

std::uint64_t NfsClients::welcome(std::string_view name, std::uint64_t boot) {
    std::erase_if(clients_, [&](const auto& one) { return one.second.name == name && one.second.boot != boot; });
    for (const auto& [number, client] : clients_) {
        if (client.name == name) return number;
    }
    // The one that has to go can come back, as after a restore.
    if (clients_.size() == most_clients)
        clients_.erase(std::ranges::min_element(clients_, {}, [](const auto& one) { return one.second.heard; }));
    auto& [number, client] = *clients_.try_emplace(random_number()).first;
    std::tie(client.name, client.boot) = std::tie(name, boot);
    return number;
}

void NfsClients::forget_mount(std::string_view id) {
    for (auto& [number, client] : clients_) client.forget_mount(id);
}

NfsClient& NfsClients::hear(std::uint64_t number, NfsStatus otherwise) {
    if (!clients_.contains(number)) throw FileError{otherwise};
    const auto now = clients_.at(number).heard = std::chrono::steady_clock::now();
    std::erase_if(clients_, [&](const auto& one) {
        return now - one.second.heard > std::chrono::seconds(3 * nfs_lease_seconds);
    });
    return clients_.at(number);
}

}  // namespace kci
