#include "fake_lab.hpp"
#include "lifecycle/lab.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/snapshots.hpp"

using namespace kci;

TEST_CASE_METHOD(RunningLab, "a snapshot that fails at any step is whole or absent, and the cluster goes on") {
    const Mishap mishap = any_mishap();
    at_each_step(
        mishap, [&] { save_snapshot(cluster(), "saved"); },
        [&](const auto& error) {
            require_whole_after(mishap);
            REQUIRE(backend.world.machines.at("node01").boots == 1);
            REQUIRE(marks() == Strings(3, "first"));
            if (error && list_directory(paths.snapshots()).empty()) return;
            mark_disks("later");
            restore_snapshot(cluster(), "saved");
            REQUIRE(marks() == Strings(3, "first"));
        });
}

TEST_CASE_METHOD(RunningLab, "a restore that fails at any step is finished by start, or has changed nothing") {
    const Mishap mishap = any_mishap();
    save_snapshot(cluster(), "saved");
    mark_disks("later");
    add_device(cluster(), 1, "", {{"nvme", 0, MiB}});
    add_node(cluster());
    at_each_step(
        mishap, [&] { restore_snapshot(cluster(), "saved"); },
        [&](const auto& error) {
            if (error) reconcile(cluster());
            require_whole();
            const bool untouched = error && cluster().record.nodes.size() == 2;
            REQUIRE(marks() == Strings(3, untouched ? "later" : "first"));
            REQUIRE(fs::exists(disk("nvme-2")) == untouched);
        });
}

TEST_CASE_METHOD(RunningLab, "a device that is not added at any step is either in or gone") {
    const Mishap mishap = any_mishap();
    at_each_step(
        mishap,
        [&] {
            add_device(cluster(), 1, "", {{"nvme", 0, MiB}});
        },
        [&](const auto&) { require_whole_after(mishap); });
}

TEST_CASE_METHOD(RunningLab, "a device that QEMU refuses is not kept, so it cannot block later changes") {
    backend.before_step = [](const std::string& step) {
        if (step.starts_with("QMP device_add nvme-2")) fail<QmpRefusal>("no room");
    };
    CHECK_THROWS_WITH(add_device(cluster(), 1, "", {{"nvme", 0, MiB}}), "no room");
    require_whole();
    CHECK_FALSE(fs::exists(disk("nvme-2")));
}

TEST_CASE_METHOD(RunningLab, "a removal that fails at any step keeps the device with its data, or neither") {
    const Mishap mishap = any_mishap();
    at_each_step(
        mishap, [&] { remove_device(cluster(), 1, "nvme-1"); },
        [&](const auto&) {
            require_whole_after(mishap);
            REQUIRE(marks() == Strings{"first", fs::exists(disk("nvme-1")) ? "first" : "", "first"});
        });
}

TEST_CASE_METHOD(RunningLab, "failing a device takes effect, whichever step fails") {
    const Mishap mishap = any_mishap();
    at_each_step(
        mishap, [&] { set_device_failed(cluster(), 1, "nvme-0", true); },
        [&](const auto&) {
            require_whole_after(mishap);
            REQUIRE(backend.world.machines.at("node01").offered() == std::set<std::string>{"nvme-1"});
        });
}

TEST_CASE_METHOD(RunningLab, "a pod that gets a device just before it is withdrawn keeps it") {
    backend.before_step = [&](const std::string& step) {
        if (contains(step, "/lab/failed") && backend.world.claims.empty()) give_to_a_pod("nvme-1");
    };
    SECTION("from a removal") { CHECK_THROWS_WITH(remove_device(cluster(), 1, "nvme-1"), has_text("lab/late")); }
    SECTION("from a snapshot") { CHECK_THROWS_WITH(save_snapshot(cluster(), "saved"), has_text("lab/late")); }
    require_whole();
    CHECK(marks() == Strings(3, "first"));
}

TEST_CASE_METHOD(RunningLab, "a refused removal never makes a held device look unhealthy") {
    give_to_a_pod("nvme-1");
    bool withdrawn = false;
    backend.before_step = [&](const auto&) { withdrawn |= !backend.world.machines.at("node01").unavailable.empty(); };
    CHECK_THROWS_WITH(remove_device(cluster(), 1, "nvme-1"), has_text("held by the claim lab/late"));
    CHECK_FALSE(withdrawn);
}

TEST_CASE_METHOD(RunningLab, "a node that is not added at any step is taken away again") {
    const Mishap mishap = any_mishap();
    at_each_step(
        mishap, [&] { add_node(cluster()); },
        [&](const auto& error) {
            require_whole_after(mishap);
            REQUIRE(fs::exists(paths.node(2)) != error.has_value());
        });
}

TEST_CASE_METHOD(RunningLab, "a node is taken away again though the user's time has run out") {
    CHECK_THROWS_WITH(add_node(cluster(0s)), has_text("timed out after 0 s") && has_text("node02"));
    require_whole();
    CHECK(cluster().record.nodes.size() == 1);
}

TEST_CASE_METHOD(RunningLab, "a node is removed, whichever step fails") {
    const Mishap mishap = any_mishap();
    add_node(cluster());
    at_each_step(
        mishap, [&] { remove_node(cluster(), 2); },
        [&](const auto&) {
            require_whole_after(mishap);
            REQUIRE_FALSE(fs::exists(paths.node(2)));
        });
}

TEST_CASE_METHOD(RunningLab,
                 "a running cluster with a host device is refused a snapshot before anything is unplugged") {
    const Cluster passing_through = cluster();
    passing_through.record.node(1).devices.push_back({.kind = "host", .host_address = "0000:65:00.0"});
    backend.before_step = [](const std::string& step) { FAIL(step); };
    CHECK_THROWS_WITH(save_snapshot(passing_through, "saved"), has_text("--gpu") && has_text("kci stop"));
}

TEST_CASE_METHOD(RunningLab, "a change that cannot even ask who holds a device leaves the record alone") {
    const std::string before = read_file(paths.record());
    backend.before_step = [](const std::string& step) {
        if (step.starts_with("GET ")) fail("the API server is down");
    };
    CHECK_THROWS_WITH(remove_device(cluster(), 1, "nvme-1"), "the API server is down");
    CHECK_THROWS_WITH(save_snapshot(cluster(), "saved"), "the API server is down");
    CHECK(read_file(paths.record()) == before);
}

TEST_CASE_METHOD(RunningLab, "what is written after an interrupted restore has resumed the nodes is kept") {
    save_snapshot(cluster(), "saved");
    backend.before_step = [&](const std::string& step) {
        if (step.starts_with("`") && backend.world.machines.at("node01").state == "running") throw Killed();
    };
    CHECK_THROWS_AS(restore_snapshot(cluster(), "saved"), Killed);
    backend.before_step = nullptr;
    mark_disks("later");
    reconcile(cluster());
    CHECK(marks() == Strings(3, "later"));
}

TEST_CASE_METHOD(RunningLab, "a removal waits for QEMU to close the disk") {
    int refusals = 2;
    backend.before_step = [&](const std::string& step) {
        if (step.starts_with("QMP blockdev-del") && refusals-- > 0) fail<QmpRefusal>("the node is in use");
    };
    remove_device(cluster(), 1, "nvme-1");
    require_whole();
    CHECK_FALSE(fs::exists(disk("nvme-1")));
}

TEST_CASE_METHOD(FakeLab, "without our driver a device is removed, whichever kernel driver the user has given it") {
    up(request("1", {{"KUBEVIRTCI_DRA_DRIVER", "none"}}));
    backend.world.machines.at("node01").rebound = {"nvme-1"};
    remove_device(cluster(5s), 1, "nvme-1");
    CHECK(backend.world.machines.at("node01").plugged == std::set<std::string>{"nvme-0"});
}
