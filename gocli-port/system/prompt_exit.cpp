#include "system/prompt_exit.hpp"

#include <unistd.h>

#include <thread>
#include <utility>

#include "system/waiting.hpp"

namespace kci {
namespace {

/// Not through `note`, whose state may be gone while the program exits, and whose lock a blocked thread may hold.
void say_at_once(const std::string& line) { std::ignore = ::write(STDERR_FILENO, line.data(), line.size()); }

[[noreturn]] void watch_for_interrupt() {
    const int number = await_interrupt();
    for (std::string said;;) {
        std::this_thread::sleep_for(500ms);
        if (const LooseEnd end = newest_loose_end()) {
            if (std::exchange(said, *end) != *end) say_at_once("kci: interrupted, and still " + said + "\n");
        } else if (said.empty()) {
            say_at_once("kci: interrupted\n");
            ::_exit(128 + number);
        }
    }
}

}  // namespace

void answer_interrupts_promptly() {
    catch_interrupts();
    std::thread(watch_for_interrupt).detach();
}

}  // namespace kci
