#include <stdexcept>
#include <thread>

#include "kinds/nic/probe/link.hpp"
#include "probe/probe.hpp"

namespace kci::probe {
namespace {

constexpr std::chrono::milliseconds greeting_interval{200};
constexpr std::size_t mac_length = 17;
const std::string greeting = "kci-probe ";

void pause_before(Instant deadline, const char* failure) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error(failure);
    std::this_thread::sleep_for(greeting_interval);
}

/// Each side names itself and whom it has heard. One that hears itself named knows that frames pass both ways.
std::string find_peer(Link& link, Instant deadline) {
    const std::string own = link.mac(), opening = greeting + own + " ";
    for (std::string heard = "nobody";; pause_before(deadline, "no peer answers")) {
        link.broadcast(opening + heard);
        for (std::string packet; !(packet = link.receive()).empty();) {
            const auto start = packet.find(greeting);
            const std::string words = start == packet.npos ? own : packet.substr(start + greeting.size());
            if (words.starts_with(own)) continue;
            heard = words.substr(0, mac_length);
            if (words.find(own) == words.npos) continue;
            link.broadcast(opening + heard);
            return heard;
        }
    }
}

std::string drive_link(Link& link, const Wishes& wishes, Instant deadline) {
    while (!link.is_up()) pause_before(deadline, "its link is down");
    link.broadcast(greeting + link.mac() + " nobody");
    return "mac=" + link.mac() + " link=up " + (wishes.peer ? "peer=" + find_peer(link, deadline) : "sent=ok");
}

}  // namespace

std::vector<Held> held_nics() {
    std::vector<Held> held;
    for (const Location& function : vfio::discover(igb_function)) {
        held.push_back({"nic", function.address, [=](const Wishes& wishes, std::string&) {
                            const Instant deadline = std::chrono::steady_clock::now() + wishes.timeout;
                            return drive_link(*vfio_link(function, deadline), wishes, deadline);
                        }});
    }
    for (const auto& folder : vfio::entries("/sys/class/net")) {
        if (!vfio::has_id(folder / "device", igb_function)) continue;
        held.push_back({"nic", vfio::link_name(folder / "device"), [=](const Wishes& wishes, std::string&) {
                            const Instant deadline = std::chrono::steady_clock::now() + wishes.timeout;
                            const std::string name = folder.filename();
                            return "interface=" + name + " " + drive_link(*socket_link(name), wishes, deadline);
                        }});
    }
    return held;
}

}  // namespace kci::probe
