#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>

#include "kinds/nic/probe/link.hpp"
#include "vfio/posix.hpp"

namespace kci::probe {
namespace {

class SocketLink final : public Link {
  public:
    explicit SocketLink(const std::string& interface)
        : folder_(std::filesystem::path("/sys/class/net") / interface),
          socket_(vfio::checked(::socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), "cannot open a socket")) {
        const int on = 1;
        vfio::checked(::setsockopt(socket_.get(), SOL_SOCKET, SO_BROADCAST, &on, sizeof(on)), "cannot broadcast");
        vfio::checked(::setsockopt(socket_.get(), SOL_SOCKET, SO_BINDTODEVICE, interface.data(), interface.size()),
                      "cannot use " + interface);
        vfio::checked(::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&everyone_), sizeof(everyone_)),
                      "cannot listen on " + interface);
    }

    std::string mac() const override { return vfio::first_word(folder_ / "address"); }
    bool is_up() const override { return vfio::first_word(folder_ / "carrier") == "1"; }

    void broadcast(const std::string& text) override {
        vfio::checked(::sendto(socket_.get(), text.data(), text.size(), 0,
                               reinterpret_cast<const sockaddr*>(&everyone_), sizeof(everyone_)),
                      "cannot send");
    }

    std::string receive() override {
        std::array<char, 256> buffer{};
        const auto size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
        return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
    }

  private:
    std::filesystem::path folder_;
    Fd socket_;
    const sockaddr_in everyone_{.sin_family = AF_INET, .sin_port = htons(udp_port), .sin_addr = {INADDR_BROADCAST}};
};

}  // namespace

std::unique_ptr<Link> socket_link(const std::string& interface) { return std::make_unique<SocketLink>(interface); }

}  // namespace kci::probe
