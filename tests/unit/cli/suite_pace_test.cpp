#include "helpers.hpp"
#include "suites/pace.hpp"

using namespace kci;

TEST_CASE_METHOD(ScratchFolder, "beyond the least, a test starts only while the host has time to spare") {
    const auto spend = [&](int busy, int idle) {
        write_file(path / "stat", fmt::format("cpu  {} 0 0 {} 0 0 0 0 0 0\ncpu0 1\n", busy, idle));
    };
    spend(0, 0);
    Pace pace(2, 4, path / "stat");
    const auto start = Clock::now();
    CHECK(pace.has_room(1, start));
    spend(100, 100);
    CHECK_FALSE(pace.has_room(2, start + 1s));
    CHECK(pace.has_room(2, start + 4s));
    spend(300, 110);
    CHECK_FALSE(pace.has_room(3, start + 8s));
    spend(300, 500);
    CHECK_FALSE(pace.has_room(4, start + 12s));
}

TEST_CASE("serial tests gain nothing from running side by side") {
    CHECK(Estimate{.side_by_side = 20, .ended = 10, .seconds_of_ended = 1200, .elapsed = 300}.text() ==
          "about 10 min left");
    CHECK(Estimate{.serial = 20, .ended = 10, .seconds_of_ended = 1200, .elapsed = 300}.text() == "about 40 min left");
}
