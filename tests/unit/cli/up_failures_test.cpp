#include "fake_lab.hpp"
#include "install/workloads.hpp"
#include "lifecycle/power.hpp"
#include "lifecycle/warm_cache.hpp"
#include "store/cache.hpp"
#include "store/saved_image.hpp"

using namespace kci;

namespace {

bool any_vm_runs(const FakeWorld& world) {
    return std::any_of(world.machines.begin(), world.machines.end(),
                       [](const auto& machine) { return !machine.second.state.empty(); });
}

}  // namespace

TEST_CASE_METHOD(FakeLab, "a cold up that fails at any step leaves only its logs, and a killed one needs no repair") {
    const Mishap mishap = GENERATE(Mishap::broken, Mishap::killed);
    const Request two_nodes = request("2");
    at_each_step(
        mishap, [&] { up(two_nodes); },
        [&](const auto& error) {
            if (error && mishap == Mishap::broken) {
                REQUIRE_FALSE(any_vm_runs(backend.world));
                REQUIRE(list_directory(folders.clusters()).empty());
                REQUIRE(fs::exists(folders.failure_logs() / "lab/cluster.json"));
            } else {
                if (error) up(two_nodes);
                require_whole();
            }
            for (const auto& entry : cache_entries(folders)) REQUIRE(entry.kind != CacheEntry::Kind::unfinished);
        });
}

TEST_CASE_METHOD(FakeLab, "a warm up that breaks at any step starts cold, a slow one does not, and an entry stays") {
    const Mishap mishap = GENERATE(Mishap::broken, Mishap::out_of_time, Mishap::killed);
    const Request wanted = request();
    REQUIRE(up(wanted) == StartKind::cold);
    remove_cluster({.paths = paths}, backend);
    const int inits = backend.world.kubeadm_inits;
    at_each_step(
        mishap, [&] { up(wanted); },
        [&](const auto& error) {
            REQUIRE(error.has_value() == (mishap != Mishap::broken));
            if (error) REQUIRE(backend.world.kubeadm_inits == inits);
            if (!error) require_whole();
            remove_cluster({.paths = paths}, backend);
            REQUIRE(up(wanted) == StartKind::warm);
        });
}

TEST_CASE_METHOD(FakeLab, "only proven damage deletes a warm entry") {
    const Request wanted = request();
    up(wanted);
    remove_cluster({.paths = paths}, backend);
    const fs::path entry = list_directory(folders.warm()).at(0);
    const bool damaged = GENERATE(true, false);
    const std::vector files{entry / "node01/pc.ram.map", entry / "node01/scsi-0.raw",
                            list_directory(entry / "layers").at(0)};
    const fs::path& file = files.at(GENERATE(0, 1, 2));
    if (damaged) write_file(file, "other");
    // The cold start fails too, so that it does not replace the entry.
    backend.before_step = [](const std::string& step) {
        if (step == "the launch of node01") throw TimedOut(1s, "a busy host");
    };
    CHECK_THROWS_WITH(up(wanted), has_text("a busy host"));
    CHECK(fs::exists(entry) != damaged);
}

TEST_CASE_METHOD(FakeLab, "a restore that runs out of time still finds the entry's damage") {
    up(request());
    const auto image = SavedImage::lease(list_directory(folders.warm()).at(0));
    const auto hang = [&] { image->blaming_damage([] { throw TimedOut(1s, "a VM that hangs"); }); };
    CHECK_THROWS_AS(hang(), TimedOut);
    write_file(image->folder / "node01/pc.ram.map", "other");
    CHECK_THROWS_AS(hang(), Damaged);
}

TEST_CASE_METHOD(FakeLab, "a wait does not count the time for which the host has kept a guest from its CPUs") {
    up(request());
    const Cluster slow = cluster(), limited = cluster(1s);
    for (const Cluster* each : {&slow, &limited}) each->watch_running_nodes();
    const auto starved = [&] {
        const auto lock = backend.look();
        return (backend.world.cpu_wait += 1h) > 40h;
    };
    CHECK_THROWS_AS(limited.deadline.until({"a busy host"}, [] { return false; }), TimedOut);
    CHECK_NOTHROW(slow.allowing(3s).deadline.until({"a busy host", {}, 100ms}, starved));
}

TEST_CASE_METHOD(FakeLab, "a cold start knows what sets the nearest warm entry apart") {
    const auto reason = [&](const Request& wanted) {
        const NodeImage image = wanted.images.ensure(wanted.host, [](const ImageFacts&) {});
        return why_no_entry(folders, "k8s-1.34", warm_traits(wanted.plan, image, wanted.host));
    };
    CHECK_THAT(reason(request()), has_text("the cache has no warm entry of k8s-1.34"));
    up(request());
    CHECK(reason(request("2")) == "the nearest warm entry differs in the number of nodes");
    Request upgraded = request("1", {{"KUBEVIRT_SWAP_ON", "true"}});
    upgraded.host.qemu_version = "QEMU emulator version 8.0.0";
    CHECK(reason(upgraded) == "the nearest warm entry differs in the features or drop-ins, and in the version of QEMU");
}

TEST_CASE_METHOD(FakeLab, "a start that fails at any step never powers a healthy node off") {
    const Mishap mishap = GENERATE(Mishap::broken, Mishap::out_of_time, Mishap::killed);
    up(request());
    at_each_step(
        mishap, [&] { reconcile(cluster()); },
        [&](const auto&) {
            require_whole_after(mishap);
            REQUIRE(backend.world.machines.at("node01").boots == 1);
        });
}

TEST_CASE_METHOD(FakeLab, "after a start that fails at any step, the record says whether a node runs") {
    const Mishap mishap = GENERATE(Mishap::broken, Mishap::out_of_time);
    up(request());
    stop_cluster(cluster());
    at_each_step(
        mishap, [&] { reconcile(cluster()); },
        [&](const auto&) {
            const ClusterRecord record = read_record(paths.record());
            REQUIRE(record.stage == (any_vm_runs(backend.world) ? Stage::running : Stage::stopped));
            REQUIRE_FALSE(record.pending);
            reconcile(cluster());
            require_whole();
        });
}

TEST_CASE_METHOD(FakeLab, "a second up knows the user's drop-ins again, though their effect has changed") {
    Request wanted = request();
    wanted.plan.request["KUBEVIRTCI_DROPINS"] = "content 1";
    wanted.plan.dropins_digest = "mine";
    up(wanted);
    wanted.plan.request["KUBEVIRTCI_DROPINS"] = "content 2";
    CHECK(up(wanted) == StartKind::existing);
    wanted.plan.dropins_digest = "edited";
    CHECK_THAT(refusal([&] { up(wanted); }), has_text("was content 1, now content 2"));
}

TEST_CASE_METHOD(FakeLab,
                 "a second up knows the drop-ins of a released cluster, whose own files and arguments differed") {
    const auto asking = [&](const std::string& proxy_script, const std::string& own_file, const std::string& digest) {
        Request wanted = request();
        for (GuestSpec* guest : {&wanted.plan.guest, &wanted.plan.lasting}) {
            guest->control_plane.files["/etc/kci/boot.d/pull-proxy"] = proxy_script;
            guest->control_plane.files["/etc/mine"] = own_file;
        }
        if (proxy_script == "released") {
            wanted.plan.guest = wanted.plan.lasting;
            std::erase_if(wanted.plan.guest.machine.kernel_arguments,
                          [](const auto& word) { return word.starts_with("lsm="); });
        }
        wanted.plan.request["KUBEVIRTCI_DROPINS"] = effect_of_dropins(wanted.plan.guest);
        wanted.plan.dropins_digest = digest;
        return wanted;
    };
    up(asking("released", "mine", ""));
    CHECK(up(asking("corrected", "mine", "mine")) == StartKind::existing);
    CHECK_THAT(refusal([&] { up(asking("corrected", "edited", "edited")); }), has_text("KUBEVIRTCI_DROPINS: was"));
}

TEST_CASE_METHOD(FakeLab, "an image that can never come ends the wait, whichever container wants it") {
    up(request());
    const auto waiting = [](const char* reason) { return Json{{"state", {{"waiting", {{"reason", reason}}}}}}; };
    Json status{{"containerStatuses", Json::array({waiting("PodInitializing")})}};
    status[GENERATE("initContainerStatuses", "containerStatuses")].push_back(waiting("ErrImageNeverPull"));
    backend.world.pods.push_back({{"status", status}});
    const Json workload{{"apiVersion", "apps/v1"}, {"kind", "DaemonSet"}, {"metadata", {{"name", "own"}}}};
    CHECK_THROWS_WITH(await_objects(cluster(5s), Json::array({workload})), has_text("Load the image"));
}

TEST_CASE_METHOD(FakeLab, "a new warm entry is kept though the cache is full of one that is in use") {
    up(request());
    remove_cluster({.paths = paths}, backend);
    const fs::path older = list_directory(folders.warm()).at(0);
    write_file(older / "ballast", std::string(MiB, 'x'));
    const auto lease = SavedImage::lease(older);
    const Request wanted = request("2", {{"KUBEVIRTCI_WARM_LIMIT", "1M"}});
    up(wanted);
    remove_cluster({.paths = paths}, backend);
    CHECK(up(wanted) == StartKind::warm);
}
