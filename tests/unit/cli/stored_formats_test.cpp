#include "devices/kinds.hpp"
#include "helpers.hpp"
#include "image/transfer.hpp"
#include "store/record.hpp"
#include "store/saved_image.hpp"
#include "store/secrets.hpp"
#include "system/archive.hpp"
#include "system/masking.hpp"

using namespace kci;

namespace {

struct StoredRecords : ScratchFolder {
    /// The released record, changed by a JSON merge patch.
    [[nodiscard]] ClusterRecord released_with(const Json& changes) const {
        Json stored = Json::parse(read_file(released_files / "cluster.json"));
        stored.merge_patch(changes);
        write_file(file, stored.dump());
        return read_record(file);
    }

    const fs::path file = path / "cluster.json";
};

Json released_node(int number, bool joined = true) {
    return {{"number", number}, {"joined", joined}, {"nvme", Json::array()}, {"ports", Json::object()}};
}

}  // namespace

TEST_CASE_METHOD(StoredRecords, "a version 1 record opens whole, and is written back whole") {
    const Json released = Json::parse(read_file(released_files / "cluster.json"));
    const ClusterRecord record = read_record(released_files / "cluster.json");
    const Devices disks{{"nvme", 0, GiB}, {"nvme", 1, 500 * MiB}};
    CHECK(record.guest.devices == disks);
    CHECK(record.nodes.at(0).devices == disks);
    CHECK_FALSE(record.pending);

    write_record(file, record);
    const Json written = Json::parse(read_file(file));
    const Strings moved{"/version",
                        "/initial_nvme",
                        "/restoring",
                        "/nodes/0/nvme",
                        "/nodes/0/joined",
                        "/guest/machine/gpu",
                        "/guest/machine/scsi_disks",
                        "/guest/machine/usb_disks",
                        "/guest/machine/shared_disks"};
    for (const auto& change : Json::diff(released, written)) {
        CAPTURE(change);
        CHECK((change["op"] == "add" || includes(moved, text_at(change, "/path"))));
    }
    write_record(file, read_record(file));
    CHECK(Json::parse(read_file(file)) == written);
}

TEST_CASE_METHOD(StoredRecords, "every device of a version 1 node stays where it was") {
    const int numa = GENERATE(1, 2);
    ClusterRecord record = released_with({{"nodes", {released_node(1), released_node(2)}},
                                          {"guest",
                                           {{"nodes", 2},
                                            {"machine",
                                             {{"numa_nodes", numa},
                                              {"secondary_nics", 3},
                                              {"display", true},
                                              {"gpu", "0000:65:00.0"},
                                              {"scsi_disks", {GiB, MiB}},
                                              {"usb_disks", {GiB, GiB, GiB}},
                                              {"shared_disks", {GiB, GiB}}}}}}});
    CHECK(record.guest.machine.iommu_address_bits == 39);
    CHECK(of_kind(record.node(1).devices, "scsi") == Devices{{"scsi", 0, GiB}, {"scsi", 1, MiB}});
    for (auto& node : record.nodes) {
        CHECK(of_kind(node.devices, "host").size() == (node.number == 2 ? 1 : 0));
        // The golden plans hold the usual places to those of version 1.
        const auto stored_places = node.pci.size();
        CHECK(node_arguments(record.guest.machine, node.devices, node.pci, {node.number}) ==
              planned_arguments(record.guest, {node.number}));
        CHECK(node.pci.size() == stored_places);
    }
}

TEST_CASE_METHOD(StoredRecords, "what a killed version 1 command left becomes a pending operation") {
    const ClusterRecord changing = released_with({{"stage", "changing"}});
    CHECK((changing.stage == Stage::running && changing.is_pending(Operation::Kind::start)));
    const ClusterRecord restoring = released_with({{"stage", "changing"}, {"restoring", "first"}});
    CHECK((restoring.is_pending(Operation::Kind::restore_snapshot) && restoring.pending->snapshot == "first"));
    const Json nodes{released_node(1), released_node(2, false)};
    const ClusterRecord joining = released_with({{"stage", "changing"}, {"nodes", nodes}});
    CHECK((joining.is_pending(Operation::Kind::remove_node) && joining.pending->node == 2));
    CHECK_FALSE(released_with({{"stage", "creating"}, {"nodes", nodes}}).pending);
}

TEST_CASE_METHOD(StoredRecords,
                 "an optional member may be absent, an unknown one is passed over, and a fault is named") {
    write_record(file, read_record(released_files / "cluster.json"));
    const auto with = [&, whole = Json::parse(read_file(file))](const Json& changes) {
        Json stored = whole;
        stored.merge_patch(changes);
        write_file(file, stored.dump());
        return read_record(file);
    };
    CHECK(with({{"guest", {{"runtime", nullptr}}}, {"later", true}}).guest.runtime == "containerd");
    CHECK_THROWS_WITH(with({{"guest", {{"machine", {{"cpus", nullptr}}}}}}),
                      has_text("/guest/machine/cpus is missing"));
    CHECK_THROWS_WITH(with({{"stage", "dozing"}}), has_text("/stage cannot be \"dozing\""));
    CHECK_THROWS_AS(with({{"nodes", "none"}}), Damaged);
}

TEST_CASE_METHOD(ScratchFolder, "a version 1 image.json and saved.json open") {
    const ImageFacts facts = read_image_facts(released_files);
    CHECK(facts.variables.at("kubernetesVersion") == "v1.34.3");
    CHECK(facts.gates.at("CPUManager").locked);
    CHECK(facts.runtime == "containerd");
    const SavedContents saved = read_saved_contents(released_files);
    CHECK(saved.created == 1750000000);
    CHECK(saved.disks.contains("node01/root.qcow2"));
    CHECK(saved.memory.value().qemu == "QEMU emulator version 7.2.0");
    CHECK(saved.memory->runs_memory_of({"a later QEMU", Accel::tcg, "0123456789abcdef"}, {.cpu_model = "host"}));
    CHECK_FALSE(saved.memory->runs_memory_of({"", Accel::kvm, "0123456789abcdef"}, {.cpu_model = "host"}));

    write_file(path / "saved.json", R"({"version": 1, "created": 1, "disks": {}, "host": ""})");
    CHECK_FALSE(read_saved_contents(path).memory);
}

TEST_CASE_METHOD(ScratchFolder, "a version 1 export imports") {
    ArchiveWriter archive(path / "export", ArchiveWriter::Format::zstd_tar);
    archive.add_file("export.json", released_files / "export.json");
    const Json digests = Json::parse(read_file(released_files / "export.json")).at("sha256");
    // Each made-up part holds its own name.
    for (const auto& part : digests.items())
        archive.add(part.key(), part.key() == "image.json" ? read_file(released_files / "image.json") : part.key());
    archive.close();
    CHECK(import_image(path / "export", path / "store").provider == "k8s-1.34");
    CHECK(read_file(imported_layer(path / "store", "k8s-1.34", "1.34") / "kubectl") == "kubectl");
}

TEST_CASE_METHOD(ScratchFolder, "a stored file that is damaged or newer is reported by name") {
    const std::map<std::string, std::string> messages{{"{\"vers", "not valid JSON"},
                                                      {"[]", "damaged"},
                                                      {R"({"version": 0})", "damaged"},
                                                      {R"({"version": 1})", "damaged"},
                                                      {R"({"version": 99})", "Use a newer kci"}};
    for (const auto& entry : messages) {
        for (const char* name : {"cluster.json", "image.json", "saved.json"}) write_file(path / name, entry.first);
        CHECK_THROWS_WITH(read_record(path / "cluster.json"), has_text("cluster.json") && has_text(entry.second));
        CHECK_THROWS_WITH(read_image_facts(path), has_text("image.json") && has_text(entry.second));
        CHECK_THROWS_WITH(read_saved_contents(path), has_text("saved.json") && has_text(entry.second));
    }
}

TEST_CASE("only an enum is stored by name, and not what converts to one") {
    CHECK(Named<Accel>);
    CHECK_FALSE(Named<std::reference_wrapper<Accel>>);
    CHECK_FALSE(Named<Json>);
}

TEST_CASE_METHOD(StoredRecords, "a version 2 record opens whole, with its secrets apart and its proxy within reach") {
    const fs::path released = fs::path(KCI_FIXTURES) / "v2/cluster.json";
    const ClusterRecord record = read_record(released);
    CHECK(record.secret_request.at("KUBEVIRTCI_PROXY").reveal() == "http://me:proxy-word@localhost:3128");
    CHECK(record.reachable_host_ports() == std::vector{3128});
    CHECK(record.nodes.at(0).ports.at("vnc") == 5901);
    CHECK(includes(record.own_files, "/etc/login"));
    CHECK_THAT(public_record(record).dump(), !has_text("-word"));

    write_record(file, record);
    const Strings moved{"/version", "/request/KUBEVIRTCI_PROXY", "/request/KUBEVIRTCI_DRA_DRIVER_SET"};
    for (const auto& change : Json::diff(Json::parse(read_file(released)), Json::parse(read_file(file)))) {
        CAPTURE(change);
        CHECK((change["op"] == "add" || includes(moved, text_at(change, "/path"))));
    }
}

TEST_CASE_METHOD(StoredRecords, "a file that only the control plane of a version 2 record has keeps its secret") {
    Json stored = Json::parse(read_file(fs::path(KCI_FIXTURES) / "v2/cluster.json"));
    stored["guest"]["control_plane"]["files"]["/etc/audit"] = "password: only-on-node01\n";
    write_file(file, stored.dump());
    const ClusterRecord record = read_record(file);
    CHECK(includes(record.own_files, "/etc/audit"));
    hide_secrets_of(record);
    CHECK(masked("sent only-on-node01") == "sent ***");
}

TEST_CASE_METHOD(StoredRecords, "the add-ons that a version 1 record has only as settings get their records") {
    const ClusterRecord record = released_with({{"request", {{"KUBEVIRT_WITH_MULTUS", "true"}}}});
    REQUIRE(record.addons.size() == 1);
    CHECK((record.addons[0].name == "multus" && record.addons[0].ready));
}
