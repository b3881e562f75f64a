#pragma once

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "system/waiting.hpp"

namespace kci {

/// QEMU understood a command and refused it.
struct QmpRefusal : Error {
    using Error::Error;
};

/// A connection to a QEMU monitor, or to an uplink. Each serves one at a time, so keep it only while it is in use.
class Monitor {
  public:
    virtual ~Monitor() = default;

    /// `fd`, unless it is negative, goes along with the command.
    virtual Json send(const std::string& command, const Json& arguments, int fd) = 0;
    /// The next event since the connection was made, or null if none comes within `patience`.
    virtual Json next_event(Duration patience) = 0;

    Json execute(const std::string& command, const Json& arguments = Json::object()) {
        return send(command, arguments, -1);
    }
    /// One member of each item of a list that QEMU returns.
    Strings list(const std::string& member, const std::string& command, const Json& arguments) {
        Strings values;
        for (const auto& item : execute(command, arguments)) values.push_back(item.at(member));
        return values;
    }
    /// Does nothing if QEMU has one with this id.
    void add_netdev(const std::string& id, Json netdev) {
        netdev["id"] = id;
        try {
            execute("netdev_add", netdev);
        } catch (const QmpRefusal& refusal) {
            if (!contains(refusal.what(), "Duplicate ID")) throw;
        }
    }
};

}  // namespace kci
