#include "cluster/client_files.hpp"
#include "documents/yaml.hpp"
#include "fake_lab.hpp"
#include "inspect/status.hpp"
#include "lifecycle/reset.hpp"
#include "lifecycle/snapshots.hpp"
#include "lifecycle/warm_key.hpp"

using namespace kci;

TEST_CASE_METHOD(RunningLab, "the user's contexts outlast each command that writes the kubeconfig") {
    const fs::path file = GENERATE(true, false) ? paths.kubeconfig() : path / "global";
    copy_kubeconfig(cluster(), path / "global");
    Json edited = read_one_yaml(read_file(file), file).tree;
    edited["contexts"].push_back({{"name", "mine"}, {"context", {{"namespace", "x"}}}});
    edited["current-context"] = "mine";
    Json stale = edited;
    stale["clusters"][0]["cluster"]["server"] = "https://127.0.0.1:1";
    write_file(file, to_yaml(stale));

    stop_cluster(cluster());
    reconcile(cluster());
    reset_cluster(cluster());
    copy_kubeconfig(cluster(), path / "global");
    CHECK(read_one_yaml(read_file(file), file).tree == edited);
}

TEST_CASE_METHOD(RunningLab, "a kubeconfig that is damaged or of another cluster is replaced") {
    const std::string fresh = read_file(paths.kubeconfig());
    write_file(paths.kubeconfig(),
               GENERATE("", "[", "clusters: 1", "{clusters: [{cluster: {tls-server-name: kci-1}}], x: 1}"));
    reconcile(cluster());
    CHECK(read_file(paths.kubeconfig()) == fresh);
}

TEST_CASE_METHOD(RunningLab, "a damaged snapshot is listed beside the others, and can be removed") {
    for (const char* name : {"bad", "good"}) save_snapshot(cluster(), name);
    write_file(paths.snapshots() / "bad" / GENERATE("saved.json", "cluster.json"), "");
    const auto listed = list_snapshots(paths);
    REQUIRE(listed.size() == 2);
    CHECK_THAT(listed[0].damage.value(), has_text("is damaged") && !has_text("kci down"));
    CHECK_FALSE(listed[1].damage);
    remove_snapshot(cluster(), "bad");
    CHECK(list_snapshots(paths).size() == 1);
}

TEST_CASE_METHOD(RunningLab, "a damaged record of the origin does not keep a snapshot from being restored") {
    save_snapshot(cluster(), "good");
    mark_disks("later");
    write_file(paths.origin() / "saved.json", "");
    restore_snapshot(cluster(), "good");
    CHECK(marks() == Strings(3, "first"));
}

TEST_CASE_METHOD(RunningLab, "the status of a copy whose fork was killed names the fork") {
    ClusterRecord record = read_record(paths.record());
    record.stage = Stage::creating;
    record.forked_from = "parent";
    write_record(paths.record(), record);
    CHECK_THAT(quick_status(cluster()).problems.at(0), has_text("Run `kci --prefix parent fork lab` again"));
}

TEST_CASE("under KVM, memory of a named CPU model runs only on the same vendor's") {
    const Machine named_model{.cpu_model = "Westmere"};
    for (const Accel accel : {Accel::kvm, Accel::tcg}) {
        const auto host = [&](const char* cpu, const char* vendor) {
            return MemoryHost::of({.cpu_identity = cpu, .cpu_vendor = vendor, .accel = accel});
        };
        CHECK(host("new", "GenuineIntel").runs_memory_of(host("old", "GenuineIntel"), named_model));
        CHECK(host("new", "AuthenticAMD").runs_memory_of(host("old", "GenuineIntel"), named_model) ==
              (accel == Accel::tcg));
    }
}

TEST_CASE_METHOD(FakeLab, "under KVM, each vendor has its own warm entry for a named CPU model") {
    Request wanted = request();
    wanted.plan.guest.machine.cpu_model = "Westmere";
    wanted.host.accel = Accel::kvm;
    const NodeImage image = wanted.images.ensure(wanted.host, [](const ImageFacts&) {});
    const std::string first = warm_traits(wanted.plan, image, wanted.host).family;
    wanted.host.cpu_identity = "another model";
    CHECK(warm_traits(wanted.plan, image, wanted.host).family == first);
    wanted.host.cpu_vendor = "another vendor";
    CHECK(warm_traits(wanted.plan, image, wanted.host).family != first);
}
