#include "system/waiting.hpp"

#include <csignal>

#include "helpers.hpp"

using namespace kci;

TEST_CASE("a timeout names what was awaited, with the last error and the hint") {
    const Deadline deadline(0ms);
    CHECK_THROWS_WITH(
        deadline.until({"DNS", [] { return "no answer"; }}, []() -> bool { throw TransportError("reset"); }),
        "timed out after 0 s waiting for DNS.\nThe last error was: reset\nno answer\n"
        "KUBEVIRTCI_TIMEOUT allows more seconds.");
}

TEST_CASE("a timeout inside a poll names the poll's purpose first") {
    const Deadline deadline(0ms);
    const auto poll = [&] {
        deadline.tick({"`uptime` on node01"})();
        return true;
    };
    CHECK_THROWS_WITH(deadline.until({"DNS", [] { return "no answer"; }}, poll),
                      "timed out after 0 s waiting for DNS.\nno answer\n"
                      "The step under way was waiting for `uptime` on node01.\n"
                      "KUBEVIRTCI_TIMEOUT allows more seconds.");
}

TEST_CASE("a step's own failure is not taken for a timeout") {
    const Deadline deadline(0ms);
    CHECK_THROWS_WITH(deadline.on_behalf_of({"DNS"}, [] { fail("etcd keeps exiting"); }), "etcd keeps exiting");
}

TEST_CASE("running out of time and being interrupted are no breakage, and every other failure is") {
    CHECK_THROWS_AS(breakage_of(Deadline(0ms).tick({"DNS"})), TimedOut);
    CHECK_THROWS_AS(breakage_of([] { throw Interrupted(SIGINT); }), Interrupted);
    CHECK_THAT(failure_of(Deadline(0ms).tick({"DNS"})).value(), has_text("timed out"));
    CHECK(breakage_of([] { std::ignore = fs::file_size("/absent/file"); }));
    CHECK(breakage_of([] { Json::object().at("absent"); }));
    CHECK_FALSE(breakage_of([] {}));
}

TEST_CASE("a renewed deadline keeps its checks, and leaves the first as it was") {
    const Deadline first = Deadline(0ms).unless([] { fail("QEMU has ended"); }), second = first.renewed(1h);
    CHECK((first.expired() && !second.expired()));
    CHECK_THROWS_WITH(second.tick({"DNS"})(), "QEMU has ended");
}

TEST_CASE("a deadline makes up for time that is lost, unless it is strict, and not for ever") {
    Duration lost = 1h;
    const Deadline patient = Deadline(1ms).making_up_for([&] { return lost; }), renewed = patient.strict().renewed(1ms);
    const auto waited = [](const Deadline& deadline) {
        try {
            deadline.until({"nothing", {}, 1ms}, [] { return false; });
        } catch (const TimedOut& error) {
            return std::string(error.what());
        }
        return std::string();
    };
    const Deadline brief = patient.renewed(200ms);
    lost += 1s;
    CHECK_THAT(waited(brief.strict()), has_text("after 0 s"));
    CHECK_THAT(waited(brief), has_text("after 1 s"));
    lost += 24h;
    CHECK_THAT(waited(renewed), has_text("after 0 s"));
}

TEST_CASE("the first failure among parallel jobs ends the waits of the others") {
    const auto wait_for_ever = [](const Deadline& shared) { shared.until({"nothing", {}, 1ms}, [] { return false; }); };
    CHECK_THROWS_WITH(in_parallel(Deadline(1h), {wait_for_ever, [](const Deadline&) { fail("no disk"); }}), "no disk");
}

TEST_CASE("jobs that take turns run in their order, and none starts after a failure") {
    std::vector<std::size_t> started;
    const auto job = [&](const Deadline&, std::size_t index) {
        started.push_back(index);
        if (index == 2) fail("no disk");
    };
    CHECK_THROWS_WITH(in_turns(Deadline(1h), 5, 1, job), "no disk");
    CHECK(started == std::vector<std::size_t>{0, 1, 2});
}
