#pragma once

#include "devices/kinds.hpp"
#include "fake_backend.hpp"
#include "helpers.hpp"
#include "image/oci.hpp"
#include "image/provider_layer.hpp"
#include "lifecycle/reconciler.hpp"
#include "lifecycle/up.hpp"
#include "model/addressing.hpp"
#include "store/seal.hpp"

namespace kci {

enum class Mishap { broken, out_of_time, killed };
constexpr auto names_of(Mishap) { return std::array{"broken", "out of time", "killed"}; }

/// A user's folders with a made-up node image, and a DRA cluster on fakes with two NVMe disks and a SCSI disk.
struct FakeLab : ScratchFolder {
    FakeLab() {
        const fs::path layer = imported_layer(folders.images(), "k8s-1.34", "1.34");
        for (const auto& name : provider_layer_files) write_file(layer / name, name);
        for (const char* name : {"driver.tar", "tools.tar"}) write_oci_archive(layer / name, {{name}});
        Json facts = Json::parse(read_file(released_files / "image.json"));
        facts["gates"]["MutatingAdmissionPolicy"] = facts["gates"]["ResourceHealthStatus"];
        write_file(layer / "image.json", facts.dump());
        seal_folder(layer);
    }

    [[nodiscard]] Request request(const std::string& nodes = "1", Environment environment = {},
                                  const std::string& scsi = "1M") const {
        environment.insert({{"KUBEVIRTCI_DRA", "true"}, {"KUBEVIRT_NUM_NODES", nodes}});
        const Strings flags{"--memory=2G", "--nvme=1M,1M", "--scsi=" + scsi};
        Plan plan = plan_for(environment, flags, {}, roomy_host(), own_addons);
        plan.guest.provider.kubernetes = plan.lasting.provider.kubernetes =
            kubernetes_in(read_image_facts(released_files).variables);
        HostFacts host = roomy_host();
        host.qemu_devices = required_devices(plan.guest);
        const ImageRecipe recipe{.provider = plan.guest.provider, .runtime = {runtime_called(default_runtime)}};
        return {settings_for(environment, flags), folders, host, plan, {folders.images(), recipe, path}};
    }

    /// The time limit only bounds a wait that a mistake would make endless.
    StartKind up(const Request& wanted) { return bring_up(wanted, location, {.run = {.timeout = 60s}}, backend); }
    /// As a new command finds it.
    Cluster cluster(Duration timeout = 60s) { return {paths, read_record(paths.record()), {timeout}, backend}; }
    [[nodiscard]] fs::path disk(const std::string& name) const { return paths.node(1) / (name + ".raw"); }

    /// Runs `command` once for each of its steps, from the same state, with the mishap at that step. `check` gets
    /// the error that the command ended with, if any.
    void at_each_step(Mishap mishap, const std::function<void()>& command,
                      const std::function<void(const std::optional<std::string>&)>& check) {
        const FakeWorld start = backend.world;
        copy_files(path / "home", path / "start");
        int taken = 0, total = 0;
        backend.before_step = [&](const std::string&) { ++total; };
        command();
        REQUIRE(total > 2);
        for (int victim = 1; victim <= total; victim += stride) {
            backend.world = start;
            copy_files(path / "start", path / "home");
            std::string struck;
            taken = 0;
            backend.before_step = [&](const std::string& step) {
                if (++taken == victim) struck = step;
                if (taken >= victim && mishap == Mishap::killed) throw Killed();
                if (taken == victim && mishap == Mishap::out_of_time) throw TimedOut(1s, "the mishap");
                if (taken == victim) throw Error("the mishap");
            };
            std::optional<std::string> error;
            try {
                error = failure_of(command);
            } catch (const Killed&) {
                error = "killed by the mishap";
            }
            backend.before_step = nullptr;
            CAPTURE(name_of(mishap), victim, struck, error.value_or("no error"));
            REQUIRE_FALSE(struck.empty());
            // Whatever the clean-up meets, the user hears of the first cause.
            if (error) REQUIRE_THAT(*error, has_text("the mishap"));
            check(error);
        }
    }

    /// The VMs, their devices, the offer, the API and the files are all just what the record says.
    void require_whole() {
        const ClusterRecord record = read_record(paths.record());
        REQUIRE((record.stage == Stage::running && !record.pending));
        std::set<std::string> nodes, files, running;
        for (const auto& node : record.nodes) {
            const FakeWorld::Machine& machine = backend.world.machines.at(*nodes.insert(node_name(node.number)).first);
            std::set<std::string> plugged, healthy;
            std::size_t block_nodes = 0;
            for (const auto& device : hot_plugged(node.devices)) {
                plugged.insert(device.name());
                if (!device.failed) healthy.insert(device.name());
                block_nodes += device.failed ? 3 : 2;
            }
            for (const auto& device : node.devices) files.insert(kind_called(device.kind).disk(node.number, device));
            REQUIRE((machine.state == "running" && machine.leaving.empty()));
            REQUIRE(machine.plugged == plugged);
            REQUIRE(machine.offered() == healthy);
            REQUIRE(machine.block_nodes.size() == block_nodes);
        }
        for (const auto& [name, machine] : backend.world.machines) {
            if (!machine.state.empty() && name != "hub") running.insert(name);
        }
        REQUIRE(running == nodes);
        REQUIRE(backend.world.node_objects == nodes);
        REQUIRE(disks_in_nodes() == files);
        REQUIRE(backend.world.unplugged_while_offered.empty());
    }

    /// A failed change leaves the cluster whole by itself, and a killed one after `start`.
    void require_whole_after(Mishap mishap) {
        if (mishap == Mishap::killed) reconcile(cluster());
        require_whole();
    }

    const Folders folders{path / "home/state", path / "home/cache"};
    const ClusterLocation location{"lab", "", {folders.clusters() / "lab"}};
    const ClusterPaths& paths = location.paths;
    FakeBackend backend;
    std::vector<AddonFolder> own_addons;

  private:
#ifdef __SANITIZE_ADDRESS__
    static constexpr int stride = 7;  // the plain build takes every step, and this one is many times slower
#else
    static constexpr int stride = 1;
#endif

    static void copy_files(const fs::path& from, const fs::path& to) {
        remove_tree(to);
        fs::copy(from, to, fs::copy_options::recursive);
    }

    [[nodiscard]] std::set<std::string> disks_in_nodes() const {
        std::set<std::string> found;
        for (const auto& folder : list_directory(paths.root)) {
            for (const auto& file : list_directory(folder)) {
                if (file.extension() == ".raw") found.insert(file.lexically_relative(paths.root));
            }
        }
        return found;
    }
};

struct RunningLab : FakeLab {
    RunningLab() {
        up(request());
        mark_disks("first");
    }

    void mark_disks(const std::string& mark) const {
        for (const char* name : {"nvme-0", "nvme-1", "scsi-0"}) write_file(disk(name), mark);
    }
    [[nodiscard]] Strings marks() const {
        return {read_file(disk("nvme-0")), read_file_or_empty(disk("nvme-1")), read_file(disk("scsi-0"))};
    }
    void give_to_a_pod(const std::string& device) {
        const Json result{{"driver", driver_name}, {"pool", "node01"}, {"device", device}};
        Json claim{{"metadata", {{"namespace", "lab"}, {"name", "late"}}}};
        claim["status"]["allocation"]["devices"]["results"].push_back(result);
        backend.world.claims.push_back(claim);
    }
};

inline Mishap any_mishap() { return GENERATE(Mishap::broken, Mishap::out_of_time, Mishap::killed); }

}  // namespace kci
