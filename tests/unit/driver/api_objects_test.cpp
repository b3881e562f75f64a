#include "bench.hpp"
#include "fake_api.hpp"
#include "kube/resource_claim.hpp"
#include "kube/slice.hpp"
#include "vfio/offer.hpp"

namespace kci::driver::test {
namespace {

Json opaque(const std::string& source, const std::string& parameters, const Strings& requests = {}) {
    Json config = {{"source", source}, {"requests", requests}};
    config["opaque"] = {{"driver", driver_name}, {"parameters", Json::parse(parameters)}};
    return config;
}

ClaimedDevice device_with(const std::vector<Json>& configs, const std::string& request = "main") {
    Json claim = allocated_claim("a", "nvme-0");
    claim["status"]["allocation"]["devices"]["config"] = configs;
    claim["status"]["allocation"]["devices"]["results"][0]["request"] = request;
    return read_claim(claim, "node01", profiles_for({})).devices.at(0);
}

}  // namespace

TEST_CASE_METHOD(Bench, "a slice has the shape of its API version") {
    const auto first_device = [&](DraVersion version) {
        config.api_version = version;
        return first_slice(config, Node(config, profiles).inventory.devices())["devices"][0];
    };
    CHECK(dig(first_device(DraVersion::v1alpha3), "/basic/capacity/size") == "500Mi");
    CHECK(dig(first_device(DraVersion::v1beta1), "/basic/capacity/size/value") == "500Mi");
    CHECK(dig(first_device(DraVersion::v1beta1), "/basic/attributes/index/int") == 0);
    CHECK(dig(first_device(DraVersion::v1), "/capacity/size/value") == "500Mi");

    const std::string root = "/attributes/resource.kubernetes.io~1pcieRoot/string";
    CHECK(dig(first_device(DraVersion::v1), root) == "pci0000:00");
    config.kubevirt_legacy = true;
    CHECK(dig(first_device(DraVersion::v1), root) == "0000:01:00.0");
    CHECK_FALSE(first_slice(config, {}).contains("devices"));
}

TEST_CASE("a device on no NUMA node lacks the standard attribute, so that no claim matches two such") {
    Location location;
    location.numa_node = -1;
    CHECK_FALSE(vfio::pci_attributes(location, false).contains("resource.kubernetes.io/numaNode"));
}

TEST_CASE_METHOD(Bench, "an NVMe device is published with exactly these attributes") {
    Json published = first_slice(config, Node(config, profiles).inventory.devices())["devices"][0];
    CHECK(published["attributes"]["driverVersion"] == Json{{"version", driver_version}});
    published["attributes"].erase("driverVersion");
    CHECK(published == Json::parse(R"({"name": "nvme-0", "capacity": {"size": {"value": "500Mi"}}, "attributes": {
        "index": {"int": 0}, "kind": {"string": "nvme"}, "model": {"string": "QEMU NVMe Ctrl"}, "numaNode": {"int": 0},
        "pciAddress": {"string": "0000:01:00.0"}, "serial": {"string": "nvme-0"},
        "resource.kubernetes.io/numaNode": {"int": 0}, "resource.kubernetes.io/pciBusID": {"string": "0000:01:00.0"},
        "resource.kubernetes.io/pcieRoot": {"string": "pci0000:00"},
        "uuid": {"string": "3c5b5665-ec2a-8d3a-83a2-f5f5fc8b3aca"}}})"));
}

TEST_CASE("quantities are canonical") {
    CHECK(quantity(0) == "0");
    CHECK(quantity(1ULL << 30) == "1Gi");
    CHECK(quantity(1536ULL << 20) == "1536Mi");
    CHECK(quantity(1536) == "1536");
    CHECK(quantity(64000) == "64k");
}

TEST_CASE("a claim yields this driver's devices on this node") {
    Json object = allocated_claim("a", "nvme-1");
    object["metadata"]["annotations"]["resource.kubernetes.io/pod-claim-name"] = "entry";
    CHECK(read_claim(object, "node01", profiles_for({})) ==
          Claim{"lab", "disk", "a", "entry", {{"nvme-1", "main"}}, {"lab/first"}});
    CHECK_THROWS_WITH(read_claim(object, "node02", profiles_for({})), has_text("has a device on node01"));
    object.erase("status");
    CHECK_THROWS_WITH(read_claim(object, "node01", profiles_for({})), has_text("not allocated"));
}

TEST_CASE("the claim's parameters override the class's, request by request") {
    const std::string keep = R"({"apiVersion": "pci.resource.kubevirt.io/v1", "kind": "NvmeConfig", "wipe": false})";
    CHECK(device_with({}).wipe);
    CHECK_FALSE(device_with({opaque("FromClass", keep), opaque("FromClaim", "{}")}).wipe);
    CHECK(device_with({opaque("FromClaim", R"({"wipe": true})"), opaque("FromClass", keep)}).wipe);
    CHECK(device_with({opaque("FromClaim", keep, {"other"})}).wipe);
    CHECK(device_with({opaque("FromClaim", keep, {"main"})}, "main/large") == ClaimedDevice{"nvme-0", "main", false});
}

TEST_CASE("parameters that are not understood are refused") {
    CHECK_THROWS_WITH(device_with({opaque("FromClaim", R"({"wpie": false})")}), has_text("unknown field 'wpie'"));
    CHECK_THROWS_WITH(device_with({opaque("FromClaim", R"({"wipe": "no"})")}), has_text("true or false"));
    CHECK_THROWS_WITH(device_with({opaque("FromClaim", R"({"kind": "Gpu"})")}), has_text("NvmeConfig"));
}

}  // namespace kci::driver::test
