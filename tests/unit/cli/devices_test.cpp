#include "documents/yaml.hpp"
#include "helpers.hpp"
#include "inspect/device_view.hpp"
#include "plan/manifests.hpp"

using namespace kci;

namespace {

Json object(const std::string& text) { return substitute(read_one_yaml(text, "test").tree, {{"driver", driver_name}}); }

Json slice(const std::string& api, const std::string& serial, int generation = 1) {
    if (api == "v1alpha2") {
        return substitute(object(R"({nodeName: node01, driverName: "${driver}", namedResources: {instances: [
            {name: "${serial}", attributes: [{name: serial, string: "${serial}"}, {name: pciaddress, string: "0000:01:00.0"}]}]}})"),
                          {{"serial", serial}});
    }
    Json device{
        {"attributes",
         {{"serial", {{"string", serial}}}, {"resource.kubernetes.io/pciBusID", {{"string", "0000:01:00.0"}}}}}};
    if (api != "v1") device = {{"basic", device}};
    device["name"] = serial;
    return {{"spec",
             {{"driver", driver_name},
              {"nodeName", "node01"},
              {"pool", {{"name", "node01"}, {"generation", generation}}},
              {"devices", Json::array({device})}}}};
}

Json claim(const std::string& api) {
    Json held = object("{metadata: {namespace: lab, name: disk}, status: {reservedFor: [{name: user}]}}");
    held["status"]["allocation"] = object(
        api == "v1alpha2"
            ? R"({resourceHandles: [{driverName: "${driver}", structuredData: {nodeName: node01, results: [{namedResources: {name: nvme-0}}]}}]})"
            : R"({devices: {results: [{request: nvme, driver: "${driver}", pool: node01, device: nvme-0}]}})");
    return held;
}

}  // namespace

TEST_CASE("slices and claims read alike in every API version") {
    const std::string api = GENERATE("v1alpha2", "v1alpha3", "v1beta1", "v1");
    CAPTURE(api);
    const DeviceSources sources{Json::array({slice(api, "nvme-0"), slice(api, "nvme-1")}), Json::array({claim(api)})};
    const auto rows = device_rows(sources);
    REQUIRE(rows.size() == 2);
    CHECK(Strings{rows[0].device.node, rows[0].serial, rows[0].pci_address, rows[0].health, rows[0].claim} ==
          Strings{"node01", "nvme-0", "0000:01:00.0", "Healthy", "lab/disk"});
    CHECK(rows[0].pods == Strings{"lab/user"});
    CHECK_FALSE(rows[1].held());

    Json pod = object("metadata: {namespace: lab}");
    pod["spec"]["resourceClaims"][0] = object(api == "v1alpha2" ? "{name: nvme, source: {resourceClaimName: disk}}"
                                                                : "{name: nvme, resourceClaimName: disk}");
    CHECK(text_at(pod_device_status(pod, sources, rows), "/hostDeviceStatuses/0/deviceResourceClaimStatus/name") ==
          "nvme-0");
}

TEST_CASE("a pod that has ended holds nothing, though its claim still lists it") {
    DeviceSources sources{Json::array({slice("v1", "nvme-0")}), Json::array({claim("v1")})};
    sources.claims[0]["status"]["reservedFor"].push_back({{"name", "done"}});
    sources.ended_pods = {"lab/done"};
    CHECK(device_rows(sources).at(0).holder() == "the pod lab/user");
}

TEST_CASE("only the newest generation of a pool counts") {
    const auto devices = offered_devices(Json::array({slice("v1", "old", 9), slice("v1", "new", 10)}));
    REQUIRE(devices.size() == 1);
    CHECK(devices[0].id.name == "new");
    CHECK(offered_devices(Json()).empty());
}

TEST_CASE("a v1alpha2 handle without a driver belongs to the claim's") {
    Json held = claim("v1alpha2");
    held["status"]["driverName"] = "other";
    held["status"]["allocation"]["resourceHandles"][0].erase("driverName");
    CHECK(allocated_devices(held).at(0).id.driver == "other");
}

TEST_CASE("admin access does not hold a device") {
    Json monitor = claim("v1");
    monitor["metadata"]["name"] = "monitor";
    monitor["status"]["allocation"]["devices"]["results"][0]["adminAccess"] = true;
    CHECK(device_rows({Json::array({slice("v1", "nvme-0")}), Json::array({claim("v1"), monitor})}).at(0).claim ==
          "lab/disk");
    CHECK_FALSE(device_rows({Json::array({slice("v1", "nvme-0")}), Json::array({monitor})}).at(0).held());
}

TEST_CASE("a device that a VM's pod holds is said to be held by the VM") {
    const auto rows = device_rows({.slices = Json::array({slice("v1", "nvme-0")}),
                                   .claims = Json::array({claim("v1")}),
                                   .vms = {{"lab/user", "lab/guest"}, {"lab/idle", "lab/other"}}});
    CHECK(rows.at(0).vms == Strings{"lab/guest"});
    CHECK(rows.at(0).holder() == "the VM lab/guest");
}

TEST_CASE("a pending pod is told who holds each device, and which have failed") {
    const std::vector<side_channel::ReportedDevice> report{{.name = "nvme-1", .healthy = false}};
    const auto rows =
        device_rows({Json::array({slice("v1", "nvme-0")}), Json::array({claim("v1")}), {{"node01", report}}});
    const Json pending = object(
        GENERATE("{spec: {resourceClaims: [{name: disk}]}, status: {phase: Pending}}",
                 "{spec: {containers: [{resources: {limits: {example.test/disk: 1}}}]}, status: {phase: Pending}}"));
    CHECK(why_pending(pending, rows) ==
          "No device is free.\nnvme-0 on node01 is held by the pod lab/user.\nnvme-1 on node01 is unhealthy.");
    CHECK(why_pending(pending, {}) == "No driver offers any device.");
    CHECK(why_pending(object("status: {phase: Running}"), rows).empty());
}

TEST_CASE("a pending pod that asks for no device is not told that none fits") {
    const Json pod = object(R"({spec: {containers: [{resources: {limits: {cpu: 99}}}]},
        status: {phase: Pending, conditions: [{type: PodScheduled, message: Insufficient cpu}]}})");
    CHECK(why_pending(pod, device_rows({Json::array({slice("v1", "nvme-0")})})) ==
          "It asks for no device.\nThe scheduler says: Insufficient cpu");
}

TEST_CASE("a failed device shows under another driver, in its slice or not") {
    Json offered = slice("v1", "nvme-0");
    offered["spec"]["driver"] = "other";
    Strings shown;
    for (const auto& row :
         device_rows({.slices = Json::array({offered}), .failed = {{"node01", {"nvme-0", "nvme-1"}}}}))
        shown.push_back(join({row.device.id.driver, row.serial, row.health}, ","));
    CHECK(shown == Strings{",nvme-1,Unhealthy", "other,nvme-0,Unhealthy"});
}

TEST_CASE("the stored devices.json opens") {
    const auto report = side_channel::decode_devices(Json::parse(read_file(released_files / "devices.json")), "it");
    const auto rows = device_rows({.reports = {{"node01", report.devices}}});
    REQUIRE(rows.size() == 1);
    CHECK(Strings{rows[0].serial, rows[0].pci_address, rows[0].health, rows[0].claim, rows[0].holder()} ==
          Strings{"nvme-0", "0000:01:00.0", "Unhealthy", "lab/disk", "the pod lab/user"});
}
