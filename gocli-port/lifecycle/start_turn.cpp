#include "lifecycle/start_turn.hpp"

#include <thread>

#include "system/progress.hpp"
#include "vm/allowance.hpp"

namespace kci {

int starts_at_once(const GuestSpec& guest, int host_cpus) {
    return busy_at_once(guest.machine.accel, guest.total(&Machine::cpus), host_cpus);
}

std::optional<Lock> await_turn(const Request& request, Duration patience) {
    const GuestSpec& guest = request.plan.guest;
    if (guest.machine.accel == Accel::kvm) return std::nullopt;
    const int turns = starts_at_once(guest, request.host.cpus);
    bool said = false;
    for (const auto start = Clock::now();; std::this_thread::sleep_for(20ms)) {
        for (int turn = 1; turn <= turns; ++turn) {
            if (auto lock = Lock::if_free(lock_of(request.folders.cache / fmt::format("turn-{}", turn)))) return lock;
        }
        if (Clock::now() - start >= patience) return std::nullopt;
        if (!std::exchange(said, true)) note("Waiting for another warm start, because the host has no CPUs to spare.");
        throw_if_interrupted();
    }
}

}  // namespace kci
