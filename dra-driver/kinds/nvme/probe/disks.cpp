#include "kinds/nvme/controller.hpp"
#include "probe/probe.hpp"

namespace kci::probe {

std::vector<Held> held_disks() {
    std::vector<Held> held;
    for (const Location& function : vfio::discover(nvme::qemu_controller)) {
        held.push_back({"nvme", function.address, [=](const Wishes&, std::string& name) {
                            nvme::Controller controller(function);
                            name = controller.identity().serial;
                            controller.read_block(0);
                            return "read=ok size=" + std::to_string(controller.identity().size_bytes);
                        }});
    }
    return held;
}

}  // namespace kci::probe
