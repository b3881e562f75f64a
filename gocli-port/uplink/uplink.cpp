#include "uplink/uplink.hpp"

#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/json.hpp"
#include "model/addressing.hpp"
#include "model/ports.hpp"
#include "sharing/folder_server.hpp"
#include "system/process.hpp"
#include "uplink/outbox.hpp"
#include "uplink/owner_port.hpp"
#include "uplink/reach.hpp"
#include "uplink/user_network.hpp"

namespace kci {
namespace {

/// The one that libslirp has.
const std::string gateway_mac = "52:55:0a:00:02:02";

/// Appends what has arrived. False at the end of the stream.
bool read_more(const Fd& socket, std::string& unread) {
    std::array<char, 128 * KiB> buffer;
    const ssize_t got = ::recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got > 0) unread.append(buffer.data(), got);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

Fd listen_on(const fs::path& path) {
    Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address = unix_address(path);
    if (::bind(socket.get(), generic(address), sizeof address) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
        fail_errno("listen on", path);
    return socket;
}

using Service = std::function<void(const Fd& connection)>;

void serve_callers(const Fd& listener, const Service& service) {
    while (true) {
        Fd caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
        // Without a descriptor or a thread to spare, the node tries again.
        if (!caller || breakage_of([&] { std::thread(service, std::move(caller)).detach(); }))
            std::this_thread::sleep_for(1s);
    }
}

struct Forward {
    OwnerPort port;
    int guest_port = 0;
    fs::path socket;  // to which connections are relayed; a port of UDP has none
};

/// In place of a node's number.
constexpr int of_the_hub = 0;

fs::path folder_of(int node) { return node == of_the_hub ? hub_name : node_name(node); }

UserNetwork::Addresses addresses_of(int node) {
    if (node == of_the_hub) return {hub_address, hub_address, shared_api_address(Family::ipv4)};
    return {gateway_address(Family::ipv4), resolver_address(Family::ipv4), uplink_address(Family::ipv4)};
}

class Uplink {
  public:
    Uplink(int node, Fd qemu)
        : node_(node), qemu_(std::move(qemu)), control_(listen_on(folder() / uplink_control_socket)) {
        start_network();
    }

    /// Waits for work and does it. False once QEMU has ended.
    bool serve() {
        std::vector<pollfd> watched{{qemu_.get(), static_cast<short>(POLLIN | (to_qemu_.empty() ? 0 : POLLOUT))},
                                    {(client_ ? client_ : control_).get(), POLLIN}};
        for (const auto& entry : forwards_) watched.push_back({entry.second.port.descriptor(), POLLIN});
        network_->poll(watched);

        auto ready = watched.begin() + 2;
        for (auto& entry : forwards_) {
            if ((ready++)->revents != 0) let_in(entry.second);
        }
        if (watched[1].revents != 0) take_orders();
        if (watched[0].revents != 0 && !take_frames()) return false;
        if (!to_qemu_.empty())
            to_qemu_.erase(0,
                           std::max<ssize_t>(::send(qemu_.get(), to_qemu_.data(), to_qemu_.size(), MSG_DONTWAIT), 0));
        return true;
    }

  private:
    [[nodiscard]] fs::path folder() const { return folder_of(node_); }

    /// On QEMU's socket each frame follows its length. A paused node takes none, so the queue has a limit.
    void send_frame(std::string_view frame) {
        if (to_qemu_.size() > 4 * MiB) return;
        const std::uint32_t length = htonl(frame.size());
        to_qemu_.append(reinterpret_cast<const char*>(&length), sizeof length).append(frame);
    }

    bool take_frames() {
        if (!read_more(qemu_, from_qemu_)) return false;
        std::string_view rest = from_qemu_;
        for (std::uint32_t length = 0; rest.size() >= sizeof length; rest.remove_prefix(sizeof length + length)) {
            std::memcpy(&length, rest.data(), sizeof length);
            length = ntohl(length);
            if (rest.size() - sizeof length < length) break;
            let_out(rest.substr(sizeof length, length));
        }
        from_qemu_.erase(0, from_qemu_.size() - rest.size());
        return true;
    }

    void start_network() {
        network_.emplace(addresses_of(node_), [this](std::string_view frame) { send_frame(frame); });
        for (const auto& entry : forwards_) network_->lead(entry.second.socket, entry.second.guest_port);
    }

    /// Ends all connections when the address moves. A client that awaits an answer would never hear of that.
    void follow_shared_address(std::string_view frame) {
        const std::string holder(claimant_of(address_bytes(addresses_of(node_).node), frame));
        if (holder.empty()) return;
        if (const std::string before = std::exchange(holder_, holder); !before.empty() && before != holder)
            start_network();
    }

    void let_out(std::string_view frame) {
        if (node_ == of_the_hub && is_arp(frame)) follow_shared_address(frame);
        if (is_arp(frame)) return network_->take(frame);
        const auto packet = Packet::of(frame);
        if (!packet || pass_on_answer(*packet)) return;
        // The hub passes on all that the nodes say to each other, and none of that is the uplink's to refuse.
        if (node_ == of_the_hub) return answers_forwarded_port(*packet, gateway_) ? network_->take(frame) : void();
        if (reach_.allows(*packet)) return network_->take(frame);
        if (packet->opens_connection()) send_frame(refusal_of(*packet));
    }

    [[nodiscard]] bool pass_on_answer(const Packet& packet) const {
        if (packet.protocol != IPPROTO_UDP || !packet.last_fragment || packet.destination != gateway_) return false;
        return std::any_of(forwards_.begin(), forwards_.end(), [&](const auto& entry) {
            return entry.second.guest_port == packet.source_port() &&
                   entry.second.port.answer(packet.destination_port(), packet.udp_data());
        });
    }

    void let_in(Forward& forward) {
        if (!forward.socket.empty()) return forward.port.relay_caller(forward.socket);
        if (const auto datagram = forward.port.receive()) {
            send_frame(udp_frame(
                {mac_bytes(gateway_mac), gateway_, datagram->caller_port},
                {mac_bytes(uplink_mac(node_)), address_bytes(uplink_address(Family::ipv4)), forward.guest_port},
                datagram->data));
        }
    }

    /// Orders and answers have the form of QMP's, so that kci needs no other client.
    void take_orders() {
        if (!client_) {
            client_ = Fd(::accept4(control_.get(), nullptr, nullptr, SOCK_CLOEXEC));
            orders_.clear();
        } else if (!read_more(client_, orders_)) {
            client_ = Fd();
        }
        for (std::size_t end = 0; (end = orders_.find('\n')) != orders_.npos; orders_.erase(0, end + 1)) {
            const Json order = Json::parse(orders_.substr(0, end), nullptr, false);
            Json answer{{"id", dig(order, "/id")}};
            if (const auto problem = breakage_of([&] { answer["return"] = obey(order); }))
                answer["error"]["desc"] = *problem;
            breakage_of([&] { write_all(client_.get(), answer.dump() + "\n", "an answer"); });
        }
    }

    Json obey(const Json& order) {
        const Json& arguments = order.at("arguments");
        if (order.at("execute") == "forward") return forward(arguments).port.number();
        if (order.at("execute") == "allow")
            reach_ = {arguments.at("outside"), arguments.at("host_ports"), reach_.own_ports};
        if (order.at("execute") == "share") share(arguments.at("mounts"));
        if (order.at("execute") != "open-outbox") return {};
        offer(outbox_port, [own = folder()](const Fd& connection) { send_from_outbox(own, connection); });
        return true;
    }

    void share(const Json& wishes) {
        std::vector<Mount> mounts;
        for (const auto& wish : wishes)
            mounts.push_back({wish.at("host"), wish.at("node"), wish.at("read_only"), wish.at("id")});
        folders_->share(mounts);
        // Also without any, since a restored node waits for ever for a server that does not answer.
        offer(folder_server_port, [server = folders_](const Fd& connection) { server->serve(connection); });
    }

    void offer(int port, const Service& service) {
        if (includes(reach_.own_ports, port)) return;
        const fs::path socket = folder() / fmt::format("service-{}.sock", port);
        fs::remove(socket);
        // In threads, so that a slow disk does not hold up the node's network.
        std::thread(serve_callers, listen_on(socket), service).detach();
        network_->offer(socket, folder_server_address, port);
        reach_.own_ports.push_back(port);
    }

    /// One that exists under that name stays as it is.
    const Forward& forward(const Json& wish) {
        const std::string name = wish.at("name"), protocol = wish.at("protocol");
        if (forwards_.contains(name)) return forwards_.at(name);
        Forward added{{wish.at("host_port"), protocol}, wish.at("guest_port")};
        // A service's name is no name for a file.
        if (protocol == "tcp")
            added.socket = folder() / port_socket(added.guest_port == 0 ? name : std::to_string(added.port.number()));
        if (protocol == "tcp" && added.guest_port != 0) network_->lead(added.socket, added.guest_port);
        return forwards_.emplace(name, std::move(added)).first->second;
    }

    int node_;
    Fd qemu_, control_, client_;
    std::string from_qemu_, to_qemu_, orders_;
    const std::string gateway_ = address_bytes(addresses_of(node_).gateway);
    Reach reach_;
    std::shared_ptr<FolderServer> folders_ = std::make_shared<FolderServer>();
    std::map<std::string, Forward> forwards_;
    std::optional<UserNetwork> network_;
    std::string holder_;  // of the shared address
};

}  // namespace

bool served_as_uplink(const Strings& words) {
    if (words.size() != 2 || words[0] != uplink_command || !(words[1] == hub_name || node_number(words[1])))
        return false;
    const int node = node_number(words[1]).value_or(of_the_hub);
    std::signal(SIGPIPE, SIG_IGN);
    allow_many_open_files();  // each forwarded connection takes four
    Fd qemu;
    const fs::path frames = folder_of(node) / uplink_frame_socket;
    Deadline(60s).until({"QEMU to open " + frames.string(), {}, 5ms}, [&] { return !!(qemu = connect_unix(frames)); });
    for (Uplink uplink(node, std::move(qemu)); uplink.serve();) {
    }
    return true;
}

}  // namespace kci
