#include <thread>
#include "cluster/readiness.hpp"
#include "fake_lab.hpp"
#include "lifecycle/fork.hpp"
#include "lifecycle/host_links.hpp"
#include "lifecycle/lab.hpp"
#include "lifecycle/nodes.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/snapshots.hpp"
#include "lifecycle/start_turn.hpp"

using namespace kci;

namespace {

struct ForkingLab : RunningLab {
    ForkingLab() {
        write_file(paths.node(1) / "root.qcow2", "the parent's root");
        copy_backend.before_step = [this](const std::string& step) {
            if (backend.before_step) backend.before_step(step + " of the copy");
        };
    }

    void fork(ForkFrom from = ForkFrom::memory) { fork_cluster(cluster(), {{place, &copy_backend}}, from); }
    Cluster copy() { return {place.paths, read_record(place.paths.record()), {60s}, copy_backend}; }
    [[nodiscard]] Strings copied() const {
        return {read_file(place.paths.node(1) / "root.qcow2"), read_file(place.paths.node(1) / "nvme-0.raw")};
    }

    const ClusterLocation place = sibling_of(location, "copy");
    const Strings parents_data{"the parent's root", "first"};
    FakeBackend copy_backend;
};

bool is_blank(const fs::path& disk) { return read_file(disk) == std::string(MiB, '\0'); }

}  // namespace

TEST_CASE_METHOD(ForkingLab, "a fork that fails at any step costs the parent nothing, and can be run again") {
    const Mishap mishap = any_mishap();
    at_each_step(
        mishap,
        [&] {
            copy_backend.world = {};
            fork();
        },
        [&](const auto& error) {
            require_whole_after(mishap);
            REQUIRE(backend.world.machines.at("node01").boots == 1);
            REQUIRE_FALSE(backend.world.machines.at("node01").admits_a_fork);
            REQUIRE(marks() == Strings(3, "first"));
            if (error && mishap != Mishap::killed) REQUIRE_FALSE(fs::exists(place.paths.root));
            if (error) fork();
            REQUIRE(copy().record.stage == Stage::running);
            REQUIRE(copied() == parents_data);
        });
}

TEST_CASE_METHOD(ForkingLab,
                 "a fork has its own name and keys, outlives its parent, and is reset to the moment of the fork") {
    fork();
    CHECK(copy().record.id != cluster().record.id);
    CHECK(read_file(place.paths.client_key()) != read_file(paths.client_key()));
    CHECK_THROWS_WITH(fork(), has_text("the cluster copy exists"));
    remove_cluster({.paths = paths}, backend);
    remove_tree(folders.warm());
    for (const char* disk : {"root.qcow2", "nvme-0.raw"}) write_file(place.paths.node(1) / disk, "later");
    reset_cluster(copy());
    CHECK(copied() == parents_data);
    CHECK(copy_backend.world.machines.at("node01").boots == 0);
}

TEST_CASE_METHOD(ForkingLab, "several forks take one pause, and none is left if one fails") {
    FakeBackend second;
    const std::vector<ForkPlace> places{{place, &copy_backend}, {sibling_of(location, "second"), &second}};
    second.before_step = [](const std::string& step) {
        if (contains(step, "launch")) fail("no QEMU today");
    };
    CHECK_THROWS_WITH(fork_cluster(cluster(), places, ForkFrom::memory), has_text("no QEMU today"));
    for (const auto& one : places) CHECK_FALSE(fs::exists(one.paths.root));
    require_whole();

    second.before_step = {};
    int pauses = 0;
    copy_backend.before_step = {};
    backend.before_step = [&](const std::string& step) { pauses += step.starts_with("QMP stop") ? 1 : 0; };
    fork_cluster(cluster(), places, ForkFrom::memory);
    CHECK(pauses == 1);
    CHECK(fs::hard_link_count(place.paths.origin() / "node01/pc.ram.map") == 2);
    write_file(places.back().paths.node(1) / "nvme-0.raw", "only the second's");
    CHECK(copied() == parents_data);
    CHECK(read_file(place.paths.client_key()) != read_file(places.back().paths.client_key()));
}

TEST_CASE_METHOD(ForkingLab, "while a device is held, a fork names the holder and offers to boot") {
    give_to_a_pod("nvme-1");
    CHECK_THROWS_WITH(fork(), has_text("lab/late") && has_text("kci fork --boot copy"));
    CHECK_FALSE(fs::exists(place.paths.root));
    fork(ForkFrom::disks);
    require_whole();
    CHECK(copied() == parents_data);
    CHECK(copy_backend.world.machines.at("node01").boots == 1);
}

TEST_CASE_METHOD(ForkingLab, "a fork whose origin is damaged is not reset, and loses nothing") {
    fork();
    const std::string file = GENERATE("node01/pc.ram.map", "node01/nvme-0.raw");
    write_file(place.paths.origin() / file, "other");
    write_file(place.paths.node(1) / "nvme-0.raw", "later");
    CHECK_THROWS_WITH(reset_cluster(copy()), has_text(file + " is damaged") && has_text("Nothing was changed"));
    CHECK(copied().back() == "later");
    CHECK(copy_backend.world.machines.at("node01").state == "running");
}

TEST_CASE_METHOD(ForkingLab, "a damaged layer of a root disk is neither forked nor restored onto") {
    fork();
    save_snapshot(copy(), "early");
    write_file(list_directory(place.paths.layers()).at(0), "other");
    FakeBackend third;
    CHECK_THROWS_AS(fork_cluster(copy(), {{sibling_of(location, "third"), &third}}, ForkFrom::memory), Damaged);
    CHECK_THROWS_AS(restore_snapshot(copy(), "early"), Damaged);
    CHECK(copy_backend.world.machines.at("node01").state == "running");
}

TEST_CASE_METHOD(RunningLab, "a reset that fails at any step is finished by start") {
    const Mishap mishap = any_mishap();
    add_device(cluster(), 1, "", {{"nvme", 0, MiB}});
    add_node(cluster());
    const std::string kubeconfig = read_file(paths.kubeconfig()), key = read_file(paths.client_key());
    at_each_step(
        mishap, [&] { reset_cluster(cluster()); },
        [&](const auto& error) {
            if (error) reconcile(cluster());
            backend.world.node_objects.erase("node02");  // the fake API server has no disk to go back to
            require_whole();
            REQUIRE((cluster().record.nodes.size() == 1 && !fs::exists(disk("nvme-2"))));
            REQUIRE((is_blank(disk("nvme-0")) && is_blank(disk("scsi-0"))));
            REQUIRE(read_file(paths.kubeconfig()) == kubeconfig);
            REQUIRE(read_file(paths.client_key()) == key);
        });
}

TEST_CASE_METHOD(RunningLab, "a reset needs no cache, keeps the snapshots, and starts cold only without an origin") {
    save_snapshot(cluster(), "saved");
    remove_tree(folders.warm());
    const std::string spoilt = GENERATE("nothing", "damaged", "absent");
    if (spoilt == "damaged") write_file(paths.origin() / "node01/pc.ram.map", "other");
    if (spoilt == "absent") remove_tree(paths.origin());
    backend.world.kubeadm_inits = 0;
    reset_cluster(cluster());
    require_whole();
    CHECK((backend.world.kubeadm_inits == 0) == (spoilt == "nothing"));
    CHECK((is_blank(disk("nvme-0")) && is_blank(disk("scsi-0"))));
    restore_snapshot(cluster(), "saved");
    CHECK(marks() == Strings(3, "first"));
}

TEST_CASE_METHOD(RunningLab, "a snapshot and a reset each bring back the drivers of their time") {
    const auto change_drivers = [&](const std::string& to) {
        const Cluster changed = cluster();
        changed.record.own_driver.path = changed.record.driver_build = to;
        save_record(changed);
    };
    const auto drivers = [&] { return Strings{cluster().record.own_driver.path, cluster().record.driver_build}; };
    change_drivers("saved");
    save_snapshot(cluster(), "saved");
    change_drivers("later");
    restore_snapshot(cluster(), "saved");
    CHECK(drivers() == Strings(2, "saved"));
    reset_cluster(cluster());
    CHECK(drivers() == Strings(2, ""));
}

TEST_CASE_METHOD(RunningLab, "a stopped cluster keeps its disks if the host lacks the memory for a restore") {
    save_snapshot(cluster(), "saved");
    mark_disks("later");
    stop_cluster(cluster());
    const Cluster huge = cluster();
    huge.record.guest.machine.memory = 1024 * 1024 * GiB;
    CHECK_THROWS_WITH(restore_snapshot(huge, "saved"), has_text("the nodes need"));
    CHECK_THROWS_WITH(reset_cluster(huge), has_text("the nodes need"));
    CHECK(marks() == Strings(3, "later"));
    CHECK(cluster().running_nodes() == 0);
}

TEST_CASE_METHOD(RunningLab, "a folder that an earlier kci copied into the NFS export is mounted by the next reset") {
    ClusterRecord record = cluster().record;
    record.request["--nfs-data"] = path;
    write_record(paths.record(), record);
    reset_cluster(cluster());
    CHECK(cluster().record.exports_host_folder());
    unmount_folder(cluster(), nfs_export_folder);
    reset_cluster(cluster());
    CHECK(cluster().record.mounts.empty());
}

TEST_CASE_METHOD(RunningLab, "a reset that could not mount a folder again changes nothing") {
    ClusterRecord record = cluster().record;
    record.mounts.push_back({path / "gone", "/data"});
    write_record(paths.record(), record);
    CHECK_THROWS_WITH(reset_cluster(cluster()), has_text(path / "gone") && has_text("Put the folder back"));
    require_whole();
    CHECK(marks() == Strings(3, "first"));
}

TEST_CASE_METHOD(RunningLab, "a paused cluster goes on without a boot") {
    pause_cluster(cluster());
    CHECK(backend.world.machines.at("node01").state == "paused");
    reconcile(cluster());
    require_whole();
    CHECK(backend.world.machines.at("node01").boots == 1);
}

TEST_CASE_METHOD(FakeLab, "other nodes, disks or drivers start from the nearest entry, which makes their own") {
    up(request(GENERATE("1", "3")));
    remove_cluster({.paths = paths}, backend);
    const fs::path first_entry = list_directory(folders.warm()).at(0);
    backend.world.kubeadm_inits = 0;
    backend.world.applied.clear();
    const std::string change = GENERATE("nodes", "disk", "driver");
    if (change == "driver") {
        const fs::path layer = list_directory(folders.images()).at(0);
        write_oci_archive(layer / "driver.tar", {{"rebuilt"}});
        seal_folder(layer);
    }
    const Request wanted = request("2", {}, change == "disk" ? "2M" : "1M");
    CHECK(up(wanted) == StartKind::nearest);
    require_whole();
    CHECK(backend.world.kubeadm_inits == 0);
    CHECK(backend.world.machines.at("node01").boots == (change == "disk" ? 2 : 1));
    CHECK(fs::file_size(disk("scsi-0")) == (change == "disk" ? 2 : 1) * MiB);
    CHECK(includes(backend.world.applied, "dra-pci-driver-kubeletplugin") == (change == "driver"));
    remove_cluster({.paths = paths}, backend);
    remove_tree(first_entry);
    CHECK(up(wanted) == StartKind::warm);
}

TEST_CASE_METHOD(FakeLab, "only as many emulated clusters wake at once as the host has CPUs for") {
    Request wanted = request();
    wanted.plan.guest.machine.accel = Accel::tcg;
    wanted.host.cpus = 2 * wanted.plan.guest.machine.cpus + 1;
    auto first = await_turn(wanted, 0s);
    const auto second = await_turn(wanted, 0s);
    CHECK((first && second && !await_turn(wanted, 0s)));
    first.reset();
    CHECK(await_turn(wanted, 0s));
}

TEST_CASE_METHOD(FakeLab, "an expired entry is not the nearest") {
    up(request("2"));
    remove_cluster({.paths = paths}, backend);
    const fs::path closer = list_directory(folders.warm()).at(0) / "saved.json";
    up(request("1", {}, "2M"));
    remove_cluster({.paths = paths}, backend);
    Json saved = Json::parse(read_file(closer));
    saved["created"] = 1;
    write_file(closer, saved.dump());
    CHECK(up(request("3")) == StartKind::nearest);
}

TEST_CASE_METHOD(FakeLab, "a change to the control plane or to the nodes' files starts cold") {
    up(request());
    remove_cluster({.paths = paths}, backend);
    const auto [name, value] = GENERATE(table<std::string, std::string>(
        {{"KUBEVIRT_PSA", "true"}, {"KUBEVIRT_SWAP_ON", "true"}, {"KUBEVIRT_HUGEPAGES_2M", "32"}}));
    CHECK(up(request("1", {{name, value}})) == StartKind::cold);
}

TEST_CASE_METHOD(FakeLab, "a start from the nearest entry that fails at any step starts cold") {
    const Mishap mishap = GENERATE(Mishap::broken, Mishap::killed);
    up(request());
    remove_cluster({.paths = paths}, backend);
    const Request wanted = request("2");
    at_each_step(
        mishap, [&] { up(wanted); },
        [&](const auto& error) {
            if (error) up(wanted);
            require_whole();
        });
}

TEST_CASE_METHOD(FakeLab, "a node's session refuses a second thread") {
    up(request());
    const Cluster shared = cluster();
    std::optional<std::string> refused;
    const Tick meanwhile = [&] { std::jthread([&] { refused = breakage_of([&] { shared.guest(1).run(":"); }); }); };
    shared.guest(1).try_run(":", {}, meanwhile);
    CHECK_THAT(refused.value_or(""), has_text("two threads"));
}

TEST_CASE_METHOD(FakeLab, "while restored nodes wake, the wait for the API server leaves their sessions alone") {
    up(request());
    // Under KVM a wait asks the nodes after 3 s.
    ClusterRecord record = cluster().record;
    record.guest.machine.accel = Accel::kvm;
    const Cluster slow(paths, record, {4s}, backend);
    int commands = 0;
    backend.before_step = [&](const std::string& step) {
        commands += step.starts_with('`') ? 1 : 0;
        if (step == "GET /readyz") fail<TransportError>("not yet");
    };
    CHECK_THROWS_AS(await_api_alone(slow), TimedOut);
    CHECK(commands == 0);
}
