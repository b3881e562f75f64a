#include "bench.hpp"

namespace kci::driver::test {

TEST_CASE("a report from before registration was reported reads as registered, and is written back whole") {
    Json stored = read_json(KCI_DRIVER_FIXTURES "/../../../fixtures/v1/devices.json");
    const auto report = side_channel::decode_devices(stored, "devices.json");
    CHECK(report.devices.at(0).holder.value().pods == Strings{"lab/user"});
    stored.update({{"instance", ""}, {"registered", true}});
    stored["lends"] = false;
    CHECK(side_channel::encode(report) == stored);
}

TEST_CASE("a newer report is told from a damaged one") {
    CHECK_THROWS_WITH(side_channel::decode_devices({{"version", 2}}, "X"), has_text("X was written by a newer driver"));
    CHECK_THROWS_WITH(side_channel::decode_history({{"version", 1}}, "X"), has_text("X is damaged"));
}

TEST_CASE("faults are written as they are read") {
    for (const char* text : {"error", "delay 86400", "delay 0.05"})
        CHECK(to_text(side_channel::parse_fault(text).value()) == text);
    CHECK_FALSE(side_channel::parse_fault("delay -1").has_value());
}

}  // namespace kci::driver::test
