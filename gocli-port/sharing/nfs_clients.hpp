#pragma once

#include <fcntl.h>

#include <chrono>

#include "sharing/nfs_export.hpp"

/// What NFS has the server remember. None of it outlasts the uplink: a guest that was saved, copied or restored finds
/// its session gone, and claims its open files and its locks again.
namespace kci {

std::uint64_t random_number();

/// A client's name for an open file or a set of locks, and how often that has changed.
struct StateId {
    std::uint32_t changes = 0;
    std::uint64_t number = random_number();

    static StateId read(XdrReader& in);
    void put(XdrWriter& out) const { out.word(changes).word(0).wide(number); }
};

/// The locks of one owner on one file. The host's kernel holds them, so they count for other nodes and for the host.
struct FileLocks {
    StateId id;
    Fd file;
};

class NfsClient {
  public:
    /// A file's handle, and the client's name for whoever opens or locks it.
    using Holder = std::pair<std::string, std::string>;
    /// The last request in a slot of its session, so that one that is sent again is not done twice.
    struct Slot {
        std::uint32_t sequence = 0;
        std::string reply;
    };
    static constexpr std::uint32_t most_slots = 64;

    StateId open(const Holder& holder);
    /// Counts a change. Unless it `stays_open`, that is the last.
    StateId reduce_open(const std::string& handle, const StateId& named, bool stays_open);
    [[nodiscard]] bool has_open(const std::string& handle);
    /// A client cannot close a file that is gone.
    void forget_opens(const std::string& handle);

    FileLocks* locks_of(const Holder& holder);
    FileLocks& locks_named(const std::string& handle, const StateId& named);
    FileLocks& add_locks(const Holder& holder, Fd file);
    void free_locks(const StateId& named);
    void forget_mount(std::string_view id);
    [[nodiscard]] bool has(const StateId& named) const;

    std::string name;
    std::uint64_t boot = 0;
    std::chrono::steady_clock::time_point heard = std::chrono::steady_clock::now();
    std::array<Slot, most_slots> slots;

  private:
    std::map<Holder, StateId> opens_;
    std::map<Holder, FileLocks> locks_;
};

class NfsClients {
  public:
    /// Returns its number. One that has booted again loses what it held.
    std::uint64_t welcome(std::string_view name, std::uint64_t boot);
    /// Throws `otherwise` for an unknown one. It also drops those that have long been silent.
    NfsClient& hear(std::uint64_t number, NfsStatus otherwise);
    void forget_mount(std::string_view id);
    void remove(std::uint64_t number) { clients_.erase(number); }

  private:
    std::map<std::uint64_t, NfsClient> clients_;
};

}  // namespace kci
