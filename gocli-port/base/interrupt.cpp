#include "base/interrupt.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <vector>

#include "base/error.hpp"

namespace kci {
namespace {

std::atomic<int> pending_signal{0};
std::atomic<int> shields{0};
sem_t signalled;

struct LooseEnds {
    std::mutex guard;
    std::vector<LooseEnd::weak_type> all;
};

/// Never destroyed, since another thread may look at it while the program exits.
LooseEnds& loose_ends() {
    static auto* const ends = new LooseEnds;
    return *ends;
}

}  // namespace

void catch_interrupts() {
    ::sem_init(&signalled, 0, 0);
    struct sigaction action {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int number) {
        pending_signal = number;
        ::sem_post(&signalled);
    };
    for (const int number : {SIGINT, SIGTERM}) ::sigaction(number, &action, nullptr);
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);  // respects nohup
    // A handler, unlike SIG_IGN, is not inherited by the programs that we start.
    action.sa_handler = [](int) {};
    ::sigaction(SIGPIPE, &action, nullptr);
}

void throw_if_interrupted() {
    if (pending_signal != 0 && shields == 0) throw Interrupted(pending_signal);
}

int await_interrupt() {
    while (pending_signal == 0) ::sem_wait(&signalled);
    return pending_signal;
}

LooseEnd loose_end(std::string tidying) {
    auto end = std::make_shared<const std::string>(std::move(tidying));
    const std::scoped_lock lock(loose_ends().guard);
    std::erase_if(loose_ends().all, [](const auto& other) { return other.expired(); });
    loose_ends().all.emplace_back(end);
    return end;
}

LooseEnd newest_loose_end() {
    const std::scoped_lock lock(loose_ends().guard);
    for (auto end = loose_ends().all.rbegin(); end != loose_ends().all.rend(); ++end) {
        if (LooseEnd alive = end->lock()) return alive;
    }
    return nullptr;
}

Uninterruptible::Uninterruptible(std::string tidying) : loose_end_(loose_end(std::move(tidying))) { ++shields; }
Uninterruptible::~Uninterruptible() { --shields; }

}  // namespace kci
