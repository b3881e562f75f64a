#include "core/ledger.hpp"

#include <future>

#include "bench.hpp"
#include "core/cdi.hpp"

namespace kci::driver::test {
namespace {

Claim claim_of(const std::string& uid, std::vector<ClaimedDevice> devices = {{"nvme-0", "main"}}) {
    return {.claim_namespace = "lab",
            .name = "claim-" + uid,
            .uid = uid,
            .devices = std::move(devices),
            .pods = {"lab/" + uid}};
}

struct LedgerBench : Bench {
    LedgerBench() { restart(); }

    void restart() {
        ledger.reset();
        node.emplace(config, profiles);
        ledger.emplace(*node);
    }

    Claim prepare(const Claim& claim, bool renamed = false) {
        Ledger::Attempt attempt(*ledger, claim.uid, [this] { return kubelet_gave_up.load(); });
        return ledger->prepare(attempt, claim, renamed);
    }

    /// Returns once claim "slow" is in the middle of wiping nvme-0, where it stays until `finish_wipe`.
    std::future<Claim> start_slow_prepare() {
        prepare(claim_of("earlier"));
        ledger->unprepare("earlier");
        hardware.erase_hangs = true;
        auto slow = std::async(std::launch::async, [this] { return prepare(claim_of("slow")); });
        REQUIRE(eventually([this] { return hardware.erases_begun == 1; }));
        return slow;
    }
    void finish_wipe() { hardware.erase_hangs = false; }

    void rescan() {
        node->inventory.rescan();
        ledger->refresh();
    }

    Json edits(const std::string& uid, const std::string& serial = "nvme-0") const {
        return cdi_edits(cdi_name(claim_of(uid), serial));
    }

    std::atomic<bool> kubelet_gave_up = false;
    std::optional<Node> node;
    std::optional<Ledger> ledger;
};

}  // namespace

TEST_CASE_METHOD(LedgerBench, "a container gets its own group, and the addresses of its request") {
    plug("nvme-2", 3, 12);
    rescan();
    prepare(claim_of("a", {{"nvme-0", "pair"}, {"nvme-1", "pair", false}, {"nvme-2", "single"}}));

    CHECK(edits("a", "nvme-1")["deviceNodes"] == Json::parse(R"([
        {"path": "/dev/vfio/vfio", "permissions": "rwm", "fileMode": 438, "uid": 107, "gid": 107},
        {"path": "/dev/vfio/11", "permissions": "rwm", "fileMode": 438, "uid": 107, "gid": 107}])"));
    CHECK(edits("a", "nvme-1")["env"] == Strings{"KCI_NVME_1=0000:02:00.0", "KCI_NVME_1_WIPE=false",
                                                 "PCI_RESOURCE_DEVICES_KUBEVIRT_IO_NVME=0000:01:00.0,0000:02:00.0",
                                                 "DRA_RESOURCE_DRIVER_NAME=pci.resource.kubevirt.io"});
    CHECK(edits("a", "nvme-2")["env"][2] == "PCI_RESOURCE_DEVICES_KUBEVIRT_IO_NVME=0000:03:00.0");

    ledger->unprepare("a");
    CHECK(fs::is_empty(paths().cdi()));
    CHECK(fs::is_empty(paths().metadata()));
}

TEST_CASE_METHOD(LedgerBench, "KubeVirt's metadata file is mounted where 1.8 and 1.9 look") {
    Claim claim = claim_of("a");
    claim.pod_claim_name = GENERATE("", "entry");
    prepare(claim);

    Json mounts = edits("a")["mounts"];
    const std::string file = "/main/pci.resource.kubevirt.io-metadata.json";
    const std::string source = claim.pod_claim_name.empty() ? "resourceclaims/claim-a" : "resourceclaimtemplates/entry";
    CHECK(mounts[0]["containerPath"] == "/var/run/dra-device-attributes/claim-a" + file);
    CHECK(mounts[1]["containerPath"] == "/var/run/kubernetes.io/dra-device-attributes/" + source + file);
    const Json metadata = read_json(text_at(mounts, "/1/hostPath"));
    CHECK(text_at(metadata, "/podClaimName") == claim.pod_claim_name);
    CHECK(text_at(metadata, "/requests/0/devices/0/attributes/resource.kubernetes.io~1pciBusID/string") ==
          "0000:01:00.0");
}

TEST_CASE_METHOD(LedgerBench, "a device is never given to two claims") {
    prepare(claim_of("a"));
    restart();
    const Claim second = claim_of("b", {{"nvme-1", "main"}, {"nvme-0", "main"}});
    CHECK_THROWS_WITH(prepare(second), has_text("still prepared for claim lab/claim-a"));
    CHECK(edits("b", "nvme-1").is_null());

    ledger->unprepare("a");
    hardware.set_open("nvme-0", true);
    CHECK_THROWS_WITH(prepare(second), has_text("still open"));
    hardware.set_open("nvme-0", false);
    CHECK_NOTHROW(prepare(second));
}

TEST_CASE_METHOD(LedgerBench, "admin access shares a device without holding or wiping it") {
    prepare(claim_of("a"));
    prepare(claim_of("admin", {{.name = "nvme-0", .request = "main", .admin_access = true}}));
    CHECK_FALSE(edits("admin").is_null());
    CHECK(reported_devices()[0]["holder"]["claimUid"] == "a");
    CHECK(hardware.erased().empty());
}

TEST_CASE_METHOD(LedgerBench, "a device that a claim holds twice is named once in its CDI file") {
    prepare(claim_of("twice", {{.name = "nvme-0", .request = "one", .admin_access = true},
                               {.name = "nvme-0", .request = "two", .admin_access = true}}));
    const auto file = *std::filesystem::directory_iterator(config.paths.cdi());
    CHECK(read_json(file).at("devices").size() == 1);
}

TEST_CASE_METHOD(LedgerBench, "each renaming prepare gives a new CDI name, and the old ones outlast a reboot") {
    std::set<std::string> names;
    for (int round = 0; round < 3; ++round) {
        names.insert(cdi_name(prepare(claim_of("a"), true), "nvme-0"));
        reboot();
        restart();
    }
    CHECK(names.size() == 3);
    for (const auto& name : names) CHECK(cdi_edits(name) == edits("a"));
    CHECK(names.contains(cdi_name(prepare(claim_of("a")), "nvme-0")));
}

TEST_CASE_METHOD(LedgerBench, "absent and failed devices, and unusable names, are refused") {
    prepare(claim_of("a"));
    set_lab("failed/nvme-0");
    set_lab("failed/nvme-1");
    rescan();
    CHECK_NOTHROW(prepare(claim_of("a")));
    CHECK_THROWS_WITH(prepare(claim_of("b", {{"nvme-1"}})), has_text("is unhealthy"));
    CHECK_THROWS_WITH(prepare(claim_of("b", {{"nvme-7"}})), has_text("is not present"));
    CHECK_THROWS_WITH(prepare(claim_of("b/c")), has_text("not a valid UID"));
    CHECK_NOTHROW(ledger->unprepare("never-seen"));
    CHECK(ledger->claims().size() == 1);
}

TEST_CASE_METHOD(LedgerBench, "a claim of verify or driver check neither wipes a disk nor has it wiped later") {
    Claim probe = claim_of("probe");
    probe.claim_namespace = GENERATE(verify_namespace, check_namespace);
    for (const Claim& claim : {claim_of("a"), probe}) {
        prepare(claim);
        ledger->unprepare(claim.uid);
    }
    if (GENERATE(false, true)) fs::remove(config.paths.checkpoint());
    restart();
    prepare(claim_of("a"));
    ledger->unprepare("a");
    CHECK(hardware.erased().empty());
    prepare(claim_of("b"));
    CHECK(hardware.erased() == Strings{"nvme-0"});
}

TEST_CASE_METHOD(LedgerBench, "a disk is wiped only when it passes to another claim") {
    prepare(claim_of("a"));
    prepare(claim_of("a"));
    reboot();
    restart();
    prepare(claim_of("a"));
    ledger->unprepare("a");
    prepare(claim_of("a"));
    ledger->unprepare("a");
    prepare(claim_of("keeps-data", {{"nvme-0", "main", false}}));
    ledger->unprepare("keeps-data");
    CHECK(hardware.erased().empty());

    restart();
    hardware.erase_fails = true;
    CHECK_THROWS_WITH(prepare(claim_of("b")), has_text("I/O error"));
    CHECK(edits("b").is_null());
    hardware.erase_fails = false;
    prepare(claim_of("b"));
    prepare(claim_of("b"));
    CHECK(hardware.erased() == Strings{"nvme-0"});
}

TEST_CASE_METHOD(LedgerBench, "after a reboot a claim follows its serial to a new group") {
    prepare(claim_of("a"));
    reboot();
    unplug("nvme-0");
    plug("nvme-1", 2, 10);
    restart();
    CHECK(edits("a").is_null());

    plug("nvme-0", 1, 11);
    rescan();
    CHECK(edits("a")["deviceNodes"][1]["path"] == "/dev/vfio/11");
}

TEST_CASE_METHOD(LedgerBench, "a version 1 checkpoint loads") {
    write_file(paths().checkpoint(), read_file(KCI_DRIVER_FIXTURES "/checkpoint-v1.json"));
    restart();
    const Claim expected = {"lab",  "pod0-disk-x7k2p",           "5f0c7a52-3c1e-4b8e-9a41-0d6f2b7c9e13",
                            "disk", {{"nvme-1", "main", false}}, {"lab/pod0"}};
    CHECK(ledger->claims() == std::vector{expected});
    prepare(claim_of("a"));
    CHECK(hardware.erased() == Strings{"nvme-0"});
}

TEST_CASE_METHOD(Bench, "a version 1 history loads whole") {
    write_file(paths().history_report(), read_file(KCI_DRIVER_FIXTURES "/history-v1.json"));
    Reports reports(paths());
    const Holders holders = reports.last_known_holders();
    CHECK(holders.at("nvme-0").pods == Strings{"lab/user"});
    reports.update({}, holders);
    CHECK(history() == read_json(KCI_DRIVER_FIXTURES "/history-v1.json")["entries"]);
}

TEST_CASE_METHOD(LedgerBench, "a damaged checkpoint neither frees nor wipes a held device") {
    prepare(claim_of("earlier"));
    ledger->unprepare("earlier");
    prepare(claim_of("a"));

    std::string text = read_file(paths().checkpoint());
    const std::string damage = GENERATE("cut", "edited", "empty");
    if (damage == "cut") text.resize(text.size() / 2);
    if (damage == "edited") text.replace(text.find("nvme-0"), 6, "nvme-1");
    if (damage == "empty") text.clear();
    write_file(paths().checkpoint(), text);
    const bool spare_too = GENERATE(false, true);
    if (spare_too) write_file(paths().plugin() / "checkpoint.json.spare", text);
    restart();

    CHECK(read_file(paths().plugin() / "checkpoint.json.damaged") == text);
    CHECK_FALSE(edits("a").is_null());
    CHECK((ledger->find("a") == claim_of("a")) == !spare_too);
    CHECK_THROWS_WITH(prepare(claim_of("b")), has_text("still prepared"));
    prepare(claim_of("a"));
    CHECK(hardware.erased().size() == 1);
}

TEST_CASE_METHOD(LedgerBench, "a newer driver's checkpoint is named as newer, and left as it is") {
    const std::string text = R"({"version": 2, "shape": "unknown"})";
    write_file(paths().checkpoint(), text);
    CHECK_THROWS_WITH(restart(), has_text("written by a newer driver: it has version 2"));
    CHECK(read_file_or_empty(paths().checkpoint()) == text);
    CHECK_FALSE(fs::exists(paths().plugin() / "checkpoint.json.damaged"));
}

TEST_CASE_METHOD(LedgerBench, "a slow wipe holds up no other device") {
    auto slow = start_slow_prepare();
    prepare(claim_of("other", {{"nvme-1", "main"}}));
    CHECK(ledger->claims().size() == 1);
    ledger->unprepare("other");
    CHECK(hardware.erased().empty());
    finish_wipe();
    CHECK(slow.get().uid == "slow");
}

TEST_CASE_METHOD(LedgerBench, "a device that is being wiped is neither wiped nor given a second time") {
    auto slow = start_slow_prepare();
    auto retry = std::async(std::launch::async, [this] { return prepare(claim_of("slow")); });
    auto rival = std::async(std::launch::async, [this] { return prepare(claim_of("rival")); });
    CHECK(rival.wait_for(200ms) == std::future_status::timeout);
    finish_wipe();
    CHECK(retry.get() == slow.get());
    CHECK_THROWS_WITH(rival.get(), has_text("is still prepared for claim lab/claim-slow"));
    CHECK(hardware.erases_begun == 1);
}

TEST_CASE_METHOD(LedgerBench, "a prepare that an unprepare overtakes holds nothing") {
    auto slow = start_slow_prepare();
    ledger->unprepare("slow");
    finish_wipe();
    CHECK_THROWS_WITH(slow.get(), has_text("unprepared in the meantime"));
    CHECK(edits("slow").is_null());
    CHECK_NOTHROW(prepare(claim_of("next")));
}

TEST_CASE_METHOD(LedgerBench, "a prepare that the kubelet gave up on holds nothing, and its retry need not wipe") {
    auto slow = start_slow_prepare();
    kubelet_gave_up = true;
    finish_wipe();
    CHECK_THROWS_WITH(slow.get(), has_text("stopped waiting"));
    CHECK(ledger->claims().empty());
    kubelet_gave_up = false;
    prepare(claim_of("slow"));
    CHECK(hardware.erases_begun == 1);
}

TEST_CASE_METHOD(LedgerBench, "a claim that was prepared again is not released on older news") {
    const Claim claim = prepare(claim_of("a"));
    const auto seen_unwanted = Clock::now();
    prepare(claim);
    ledger->release_abandoned(claim, seen_unwanted);
    CHECK(ledger->claims().size() == 1);
    ledger->release_abandoned(claim, Clock::now() + 1ms);
    CHECK(ledger->claims().empty());
}

TEST_CASE_METHOD(LedgerBench, "reports name the holder, and the history keeps every pod") {
    prepare(claim_of("a"));
    ledger->set_pods("a", {"lab/later"});
    ledger->set_pods("a", {});
    restart();
    CHECK(reported_devices()[0]["holder"] ==
          Json::parse(R"({"claimNamespace": "lab", "claimName": "claim-a", "claimUid": "a", "pods": ["lab/later"]})"));
    CHECK(reported_devices()[1]["holder"].is_null());
    CHECK(history()[0]["releasedAt"].is_null());

    ledger->unprepare("a");
    CHECK(reported_devices()[0]["holder"].is_null());
    REQUIRE(history().size() == 1);
    CHECK(history()[0]["pods"] == Strings{"lab/a", "lab/later"});
    CHECK(history()[0]["releasedAt"].is_string());
}

TEST_CASE_METHOD(LedgerBench, "a full history drops its oldest finished entry") {
    prepare(claim_of("long-lived", {{"nvme-1"}}));
    prepare(claim_of("a"));
    ledger->unprepare("a");
    Json entries = history();
    while (entries.size() < Reports::history_limit) entries.push_back(entries.back());
    write_file(paths().history_report(), Json{{"version", 1}, {"entries", entries}}.dump());
    restart();

    prepare(claim_of("b"));
    entries = history();
    CHECK(entries.size() == Reports::history_limit);
    CHECK(entries.front()["claimUid"] == "long-lived");
    CHECK(entries.back()["claimUid"] == "b");
}

}  // namespace kci::driver::test
