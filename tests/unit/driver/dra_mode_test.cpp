#include "kubelet/dra_mode.hpp"

#include <future>

#include "dra_health_v1.grpc.pb.h"
#include "dra_health_v1alpha1.grpc.pb.h"
#include "dra_v1.grpc.pb.h"
#include "dra_v1alpha3.grpc.pb.h"
#include "dra_v1beta1.grpc.pb.h"
#include "fake_api.hpp"
#include "kubelet_client.hpp"
#include "plugin_registration.grpc.pb.h"

namespace kci::driver::test {
namespace {

using AlphaStub = v1alpha3::Node::Stub;
using BetaStub = k8s::io::kubelet::pkg::apis::dra::v1beta1::DRAPlugin::Stub;
using StableStub = k8s::io::kubelet::pkg::apis::dra::v1::DRAPlugin::Stub;
using HealthStub = v1alpha1::DRAResourceHealth::Stub;

wire::ClaimBatch batch_of(const std::string& uid) {
    wire::ClaimBatch batch;
    auto* claim = batch.add_claims();
    claim->set_claim_namespace("lab");
    claim->set_name("disk");
    claim->set_uid(uid);
    return batch;
}

struct DraBench : Bench {
    void start(DraVersion version = DraVersion::v1) {
        driver = {};
        config.api_version = version;
        node.emplace(config, profiles);
        driver = std::jthread([this](const std::stop_token& stop) { serve_dra(*node, api, stop); });
    }

    template <typename Stub = StableStub>
    wire::PrepareOutcome prepare(const wire::ClaimBatch& batch) {
        return call(paths().dra_socket(), &Stub::NodePrepareResources, batch).by_uid().at(batch.claims(0).uid());
    }

    template <typename Stub = StableStub>
    std::string unprepare(const std::string& uid) {
        return call(paths().dra_socket(), &Stub::NodeUnprepareResources, batch_of(uid)).by_uid().at(uid).error();
    }

    template <typename Stub>
    void check_claim_cycle(DraVersion version) {
        start(version);
        api.put(claim(), allocated_claim("a", "nvme-1"));
        const auto outcome = prepare<Stub>(batch_of("a"));
        REQUIRE(outcome.error().empty());
        REQUIRE(outcome.devices_size() == 1);
        wire::PreparedDevice device;
        REQUIRE(device.ParseFromString(outcome.devices(0)));
        CHECK(Strings{device.requests(0), device.pool(), device.name()} == Strings{"main", "node01", "nvme-1"});
        CHECK(cdi_edits(device.cdi_names(0))["env"][0] == "KCI_NVME_1=0000:02:00.0");
        CHECK(unprepare<Stub>("a").empty());
        CHECK(cdi_edits(device.cdi_names(0)).is_null());
    }

    /// Starts a driver of little patience, on which claim "a" holds nvme-0.
    void start_with_holder() {
        config.abandoned_after = 20ms;
        start();
        api.put(claim(), allocated_claim("a", "nvme-0"));
        REQUIRE(prepare(batch_of("a")).error().empty());
    }

    bool is_held() const { return report().devices.at(0).holder.has_value(); }

    bool stays_held_after_a_check() {
        const int before = api.lookups();
        return eventually([&] { return api.lookups() >= before + 2 || !is_held(); }) && is_held();
    }

    std::string claim() const { return claim_path(config.api_version, "lab", "disk"); }

    bool slice_lists(const Strings& serials) {
        return eventually([&] {
            const Json object = api.object(slice);
            Strings listed;
            for (const Json& device : dig(object, "/spec/devices")) listed.push_back(device.at("name"));
            return !object.is_null() && listed == serials;
        });
    }

    const std::string slices = "/apis/resource.k8s.io/v1/resourceslices/";
    const std::string slice = slices + "node01-pci.resource.kubevirt.io";
    FakeApi api;
    std::optional<Node> node;
    std::jthread driver;
};

}  // namespace

TEST_CASE_METHOD(DraBench, "the driver introduces itself in terms its kubelet knows, and leaves no socket") {
    const DraVersion version = GENERATE(DraVersion::v1alpha3, DraVersion::v1);
    start(version);
    const auto info = call(paths().registration_socket(), &pluginregistration::Registration::Stub::GetInfo);
    CHECK(info.type() == "DRAPlugin");
    CHECK(info.name() == "pci.resource.kubevirt.io");
    CHECK(fs::is_socket(info.endpoint()));
    CHECK(info.versions(0) == (version == DraVersion::v1 ? "v1.DRAPlugin" : "1.0.0"));
    driver = {};
    CHECK_FALSE(fs::exists(paths().registration_socket()));
}

TEST_CASE_METHOD(DraBench, "claims are prepared over each protocol from 1.31") {
    SECTION("1.31") { check_claim_cycle<AlphaStub>(DraVersion::v1alpha3); }
    SECTION("1.32") { check_claim_cycle<BetaStub>(DraVersion::v1beta1); }
    SECTION("1.34") { check_claim_cycle<StableStub>(DraVersion::v1); }
}

TEST_CASE_METHOD(DraBench, "on 1.30 devices and allocations travel over the socket") {
    start(DraVersion::v1alpha2);
    Stream<AlphaStub, wire::ResourceModels> models(paths().dra_socket(), &AlphaStub::NodeListAndWatchResources);
    const auto instance = models.next().models(0).named().instances(0);
    std::map<std::string, wire::NamedAttribute::Value> values;
    for (const auto& attribute : instance.attributes()) values[attribute.name()] = attribute.value();
    CHECK(values["pcibusid"].text() == "0000:01:00.0");
    CHECK(values["index"].has_number());
    CHECK(values["size"].quantity().text() == "500Mi");
    set_lab("failed/nvme-0");
    CHECK(models.next().models(0).named().instances(0).name() == "nvme-1");

    auto batch = batch_of("a");
    CHECK_THAT(prepare<AlphaStub>(batch).error(), has_text("structured parameters"));
    auto* handle = batch.mutable_claims(0)->add_handles();
    handle->mutable_class_parameters()->set_text(R"({"wipe": false})");
    handle->add_results()->mutable_model()->mutable_named()->set_name("nvme-1");
    api.put(claim(), allocated_claim("a", "nvme-1"));
    CHECK(cdi_edits(prepare<AlphaStub>(batch).devices(0))["env"][1] == "KCI_NVME_1_WIPE=false");
    CHECK(eventually([&] { return reported_devices()[1]["holder"]["pods"] == Strings{"lab/first"}; }));
    CHECK(api.writes() == 0);
}

TEST_CASE_METHOD(DraBench, "a missing or replaced claim fails in its own answer") {
    start();
    CHECK_THAT(prepare(batch_of("a")).error(), has_text("not found"));
    api.put(claim(), allocated_claim("b", "nvme-0"));
    auto batch = batch_of("a");
    batch.MergeFrom(batch_of("b"));
    const auto outcomes = call(paths().dra_socket(), &StableStub::NodePrepareResources, batch);
    CHECK_THAT(outcomes.by_uid().at("a").error(), has_text("replaced"));
    CHECK(outcomes.by_uid().at("b").devices_size() == 1);

    api.remove(claim());
    CHECK(prepare(batch_of("b")).devices_size() == 1);
}

TEST_CASE_METHOD(DraBench, "the slice follows the hardware") {
    unplug("nvme-0");
    unplug("nvme-1");
    start();
    REQUIRE(slice_lists({}));
    CHECK(dig(api.object(slice), "/metadata/ownerReferences/0/uid") == "node-uid");
    plug("nvme-0", 1, 10);
    CHECK(slice_lists({"nvme-0"}));
    set_lab("failed/nvme-0");
    CHECK(slice_lists({}));
    fs::remove_all(paths().failed());
    CHECK(slice_lists({"nvme-0"}));
    unplug("nvme-0");
    CHECK(slice_lists({}));
    CHECK(dig(api.object(slice), "/spec/pool/generation") == 5);
}

TEST_CASE_METHOD(DraBench, "the slice is repaired") {
    api.fail_next_write(429);
    start();
    REQUIRE(slice_lists({"nvme-0", "nvme-1"}));

    SECTION("when it is deleted") {
        api.remove(slice);
        CHECK(slice_lists({"nvme-0", "nvme-1"}));
    }
    SECTION("when the deletion is lost with an expired watch") {
        api.mute_watches(true);
        api.remove(slice);
        api.mute_watches(false);
        CHECK(slice_lists({"nvme-0", "nvme-1"}));
    }
    SECTION("when an update meets a conflict") {
        api.mute_watches(true);
        api.put(slice, api.object(slice));
        unplug("nvme-0");
        CHECK(slice_lists({"nvme-1"}));
    }
    SECTION("when it has a double") {
        api.put(slices + "double", Json::parse(R"({"metadata": {"name": "double"}})"));
        CHECK(eventually([&] { return api.object(slices + "double").is_null(); }));
    }
}

TEST_CASE_METHOD(DraBench, "a restart while a device is held writes nothing to the slice") {
    start();
    REQUIRE(slice_lists({"nvme-0", "nvme-1"}));
    hardware.set_open("nvme-0", true);
    // The double goes in the same pass that would rewrite the slice.
    driver = {};
    const Json before = api.object(slice);
    api.put(slices + "double", Json::parse(R"({"metadata": {"name": "double"}})"));
    start();
    REQUIRE(eventually([&] { return api.object(slices + "double").is_null(); }));
    driver = {};
    CHECK(api.object(slice) == before);
}

TEST_CASE_METHOD(DraBench, "health reaches the stream and the claim's status") {
    start();
    api.put(claim(), allocated_claim("a", "nvme-0"));
    REQUIRE(prepare(batch_of("a")).error().empty());
    Stream<HealthStub, wire::HealthReport> health(paths().dra_socket(), &HealthStub::NodeWatchResources);
    const auto check_health = [&](wire::DeviceHealth::State state, const std::string& ready) {
        CHECK(eventually([&] { return health.next().devices(0).state() == state; }));
        CHECK(eventually([&] { return dig(api.object(claim()), "/status/devices/0/conditions/0/status") == ready; }));
    };
    check_health(wire::DeviceHealth::HEALTHY, "True");
    CHECK(dig(api.object(claim()), "/status/devices/0/data/pciAddress") == "0000:01:00.0");
    set_lab("failed/nvme-0");
    check_health(wire::DeviceHealth::UNHEALTHY, "False");
    clear_lab("failed/nvme-0");
    check_health(wire::DeviceHealth::HEALTHY, "True");
    unplug("nvme-0");
    check_health(wire::DeviceHealth::UNHEALTHY, "False");
}

TEST_CASE_METHOD(DraBench, "health is also served as v1") {
    start();
    using Stub = ::v1::DRAResourceHealth::Stub;
    Stream<Stub, wire::HealthReport> health(paths().dra_socket(), &Stub::NodeWatchResources);
    CHECK(health.next().devices(0).state() == wire::DeviceHealth::HEALTHY);
}

TEST_CASE_METHOD(DraBench, "injected faults last until their file is removed") {
    start();
    api.put(claim(), allocated_claim("a", "nvme-0"));
    set_lab("faults/prepare", "error\n");
    CHECK_THAT(prepare(batch_of("a")).error(), has_text("injected fault"));

    set_lab("faults/prepare", "delay 600\n");
    auto delayed = std::async(std::launch::async, [&] { return prepare(batch_of("a")); });
    CHECK(delayed.wait_for(200ms) == std::future_status::timeout);
    clear_lab("faults/prepare");
    CHECK(delayed.get().devices_size() == 1);

    set_lab("faults/unprepare", "error");
    CHECK_THAT(unprepare("a"), has_text("injected fault"));
    CHECK(reported_devices()[0]["holder"]["claimUid"] == "a");
    set_lab("faults/unprepare", "delay 0.05");
    CHECK(unprepare("a").empty());
}

TEST_CASE_METHOD(DraBench, "a claim that no pod wants and that the kubelet forgot is released") {
    start_with_holder();
    Json object = allocated_claim("a", "nvme-0");
    SECTION("when it is deleted") { api.remove(claim()); }
    SECTION("when it is deleted while the driver is away") {
        driver = {};
        api.remove(claim());
        start();
        call_with_bytes(paths().registration_socket(), "/pluginregistration.Registration/GetInfo");
    }
    SECTION("when it is deallocated") {
        object.erase("status");
        api.put(claim(), object);
    }
    SECTION("when it has moved to another node") {
        object["status"]["allocation"]["devices"]["results"][0]["pool"] = "node02";
        api.put(claim(), object);
    }
    CHECK(eventually([&] { return !is_held(); }));
    CHECK(unprepare("a").empty());
}

TEST_CASE_METHOD(DraBench, "a deleted claim keeps its device") {
    start_with_holder();
    SECTION("while a container has it open") { hardware.set_open("nvme-0", true); }
    SECTION("while its unprepare fails") { set_lab("faults/unprepare", "error"); }
    api.remove(claim());
    CHECK(stays_held_after_a_check());
    api.put(claim(), allocated_claim("b", "nvme-0"));
    CHECK_THAT(prepare(batch_of("b")).error(), has_text("is still prepared for claim lab/disk"));

    hardware.set_open("nvme-0", false);
    clear_lab("faults/unprepare");
    CHECK(eventually([&] { return prepare(batch_of("b")).error().empty(); }));
}

TEST_CASE_METHOD(DraBench, "the kubelet is given time to unprepare a deleted claim") {
    start();
    api.put(claim(), allocated_claim("a", "nvme-0"));
    REQUIRE(prepare(batch_of("a")).error().empty());
    api.remove(claim());
    std::this_thread::sleep_for(300ms);
    CHECK(is_held());
}

TEST_CASE_METHOD(DraBench, "a claim that the watch has not seen yet keeps its device") {
    api.mute_watches(true);
    config.abandoned_after = 20ms;
    start();
    REQUIRE(eventually([&] { return api.lookups() > 0; }));
    api.put(claim(), allocated_claim("a", "nvme-0"));
    REQUIRE(prepare(batch_of("a")).error().empty());
    CHECK(stays_held_after_a_check());
}

TEST_CASE_METHOD(DraBench, "the report tells which process the kubelet has registered") {
    const std::string service = "/pluginregistration.Registration/";
    const auto start_and_listen = [&] {
        start();
        CHECK(call_with_bytes(paths().registration_socket(), service + "GetInfo") ==
              field(1, "DRAPlugin") + field(2, "pci.resource.kubevirt.io") + field(3, paths().dra_socket()) +
                  field(4, "v1.DRAPlugin") + field(4, "v1beta1.DRAPlugin") + field(4, "v1.DRAResourceHealth") +
                  field(4, "v1alpha1.DRAResourceHealth"));
    };
    start_and_listen();
    const auto first = report();
    call_with_bytes(paths().registration_socket(), service + "NotifyRegistrationStatus", field(2, "refused"));
    CHECK_FALSE(report().registered);
    call_with_bytes(paths().registration_socket(), service + "NotifyRegistrationStatus", "\x08\x01");
    CHECK(report().registered);
    CHECK(report().instance == first.instance);

    start_and_listen();
    CHECK_FALSE(report().registered);
    CHECK(report().instance != first.instance);
}

/// Claim "a", named lab/disk, as every kubelet from 1.31 sends it.
const std::string kubelet_claim_bytes =
    "\x0a\x0e"
    "\x0a\x03lab"
    "\x12\x01"
    "a"
    "\x1a\x04"
    "disk";

TEST_CASE_METHOD(DraBench, "the kubelet's own bytes are understood and answered from 1.31") {
    const std::map<DraVersion, std::string> services = {
        {DraVersion::v1alpha3, "/v1alpha3.Node/"},
        {DraVersion::v1beta1, "/k8s.io.kubelet.pkg.apis.dra.v1beta1.DRAPlugin/"},
        {DraVersion::v1, "/k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin/"}};
    start(GENERATE(DraVersion::v1alpha3, DraVersion::v1beta1, DraVersion::v1));
    const auto answer_to = [&](const std::string& method) {
        return call_with_bytes(paths().dra_socket(), services.at(config.api_version) + method, kubelet_claim_bytes);
    };
    const auto for_claim = [](const std::string& outcome) { return field(1, field(1, "a") + field(2, outcome)); };

    CHECK(answer_to("NodePrepareResources") == for_claim(field(2, "not found")));
    api.put(claim(), allocated_claim("a", "nvme-1"));
    CHECK(answer_to("NodePrepareResources") ==
          for_claim(field(1, field(1, "main") + field(2, "node01") + field(3, "nvme-1") +
                                 field(4, "k8s.pci.resource.kubevirt.io/pci=a-nvme-1"))));
    CHECK(answer_to("NodeUnprepareResources") == for_claim(""));
    set_lab("faults/unprepare", "error");
    CHECK(answer_to("NodeUnprepareResources") == for_claim(field(1, "injected fault: unprepare error")));
}

TEST_CASE_METHOD(DraBench, "the 1.30 kubelet's own bytes are understood and answered") {
    unplug("nvme-0");
    start(DraVersion::v1alpha2);
    const auto attribute = [](const std::string& name, const std::string& value) {
        return field(2, field(1, name) + field(2, value));
    };
    const std::string address = field(5, "0000:02:00.0");
    const std::string instance =
        field(1, "nvme-1") + attribute("driverversion", field(10, driver_version)) +
        attribute("index", number_field(7, 1)) + attribute("kind", field(5, "nvme")) +
        attribute("model", field(5, "QEMU NVMe Ctrl")) + attribute("numanode", number_field(7, 0)) +
        attribute("pciaddress", address) + attribute("pcibusid", address) +
        attribute("pcieroot", field(5, "pci0000:00")) + attribute("serial", field(5, "nvme-1")) +
        attribute("uuid", field(5, device_uuid("node01", "nvme-1"))) + attribute("size", field(6, field(1, "500Mi")));
    CHECK(call_with_bytes(paths().dra_socket(), "/v1alpha3.Node/NodeListAndWatchResources") ==
          field(1, field(1, field(1, instance))));

    // The parameters come from the class, the claim or the request.
    const std::string keep = field(1, R"({"wipe": false})");
    const std::string result = field(2, field(1, field(1, "nvme-1")));
    const Strings handles = {field(1, keep) + field(4, "node01") + field(5, result), field(2, keep) + field(5, result),
                             field(5, field(1, keep) + result)};
    const std::string request =
        field(1, field(1, "lab") + field(2, "a") + field(3, "disk") + field(5, handles.at(GENERATE(0, 1, 2))));
    const std::string name = "k8s.pci.resource.kubevirt.io/pci=a-nvme-1";
    CHECK(call_with_bytes(paths().dra_socket(), "/v1alpha3.Node/NodePrepareResources", request) ==
          field(1, field(1, "a") + field(2, field(1, name))));
    CHECK(cdi_edits(name)["env"][1] == "KCI_NVME_1_WIPE=false");
}

TEST_CASE_METHOD(DraBench, "health is sent in the bytes that the kubelet reads") {
    unplug("nvme-1");
    const bool healthy = GENERATE(true, false);
    const std::string version = GENERATE("v1alpha1", "v1");
    if (!healthy) set_lab("failed/nvme-0");
    start();
    const auto before = std::time(nullptr);
    const std::string sent =
        call_with_bytes(paths().dra_socket(), "/" + version + ".DRAResourceHealth/NodeWatchResources");
    Strings expected;
    for (auto time = before; time <= std::time(nullptr); ++time) {
        expected.push_back(field(1, field(1, field(1, "node01") + field(2, "nvme-0")) +
                                        number_field(2, healthy ? 1 : 2) + number_field(3, time)));
    }
    CHECK(includes(expected, sent));
}

}  // namespace kci::driver::test
