#include "bench.hpp"
#include "core/cdi.hpp"
#include "core/ledger.hpp"
#include "fake_api.hpp"
#include "kube/resource_claim.hpp"
#include "kube/slice.hpp"

namespace kci::driver::test {
namespace {

/// A whole kind, as unlike NVMe as can be: its device has a parent and a parameter, but no PCI address or serial.
class MediatedProfile final : public DeviceProfile {
  public:
    MediatedProfile() : DeviceProfile({"vgpu", "VgpuConfig", "MDEV_ADDRESSES"}) {}

    std::vector<Location> discover() override { return {{.address = "mdev-uuid", .iommu_group = 40}}; }
    Json identify(const Location&) override { return {{"memory", 16 << 20}}; }
    Device describe(const Location& location, const Json& identity, const Config&) const override {
        Device device{.name = "vgpu-0", .parent = "gpu-0", .capacity = {{"memory", identity.at("memory")}}};
        device.attributes["mdevUUID"]["string"] = location.address;
        return device;
    }
    bool in_use(const Device&) override { return false; }
    void scrub(const Device&) override { ++scrubs; }
    void set_parameter(const std::string& field, const Json& value, ClaimedDevice& claimed) const override {
        claimed.parameters[field] = value;
    }
    Json container_edits(const Device&, const ClaimedDevice* claimed) const override {
        return {{"env", Strings{"DISPLAY=" + text_at(claimed->parameters, "/display")}}};
    }

    int scrubs = 0;
};

struct TwoKindsBench : Bench {
    TwoKindsBench() { profiles.push_back(mediated); }

    /// A claim on nvme-0 and vgpu-0, with parameters for each kind that name no request.
    Claim prepare_both(Ledger& ledger, const std::string& uid) {
        Json object = allocated_claim(uid, "nvme-0");
        Json& allocation = object["status"]["allocation"]["devices"];
        allocation["results"].push_back(
            {{"request", "main"}, {"driver", driver_name}, {"pool", "node01"}, {"device", "vgpu-0"}});
        for (const char* parameters :
             {R"({"kind": "NvmeConfig", "wipe": false})", R"({"kind": "VgpuConfig", "display": "on"})"}) {
            allocation["config"].push_back(
                {{"source", "FromClaim"},
                 {"opaque", {{"driver", driver_name}, {"parameters", Json::parse(parameters)}}}});
        }
        Ledger::Attempt attempt(ledger, uid, [] { return false; });
        return ledger.prepare(attempt, read_claim(object, "node01", profiles));
    }

    std::shared_ptr<MediatedProfile> mediated = std::make_shared<MediatedProfile>();
};

}  // namespace

TEST_CASE_METHOD(TwoKindsBench, "a second kind is published from its profile alone, and fails with its parent") {
    Node node(config, profiles);
    const Json published = first_slice(config, node.inventory.devices())["devices"][2];
    CHECK(text_at(published, "/name") == "vgpu-0");
    CHECK(text_at(published, "/attributes/mdevUUID/string") == "mdev-uuid");
    CHECK(dig(published, "/attributes/pciAddress").is_null());
    CHECK(dig(published, "/capacity") == Json::parse(R"({"memory": {"value": "16Mi"}})"));

    set_lab("failed/gpu-0");
    node.inventory.rescan();
    CHECK(first_slice(config, node.inventory.devices())["devices"].size() == 2);
}

TEST_CASE_METHOD(TwoKindsBench, "each kind in a claim gets its own parameters, edits and scrubbing") {
    Node node(config, profiles);
    std::optional<Ledger> ledger(std::in_place, node);
    const Claim claim = prepare_both(*ledger, "a");
    reboot();
    ledger.emplace(node);
    CHECK(cdi_edits(cdi_name(claim, "vgpu-0"))["env"] ==
          Strings{"DISPLAY=on", "MDEV_ADDRESSES=mdev-uuid", "DRA_RESOURCE_DRIVER_NAME=pci.resource.kubevirt.io"});
    CHECK(cdi_edits(cdi_name(claim, "nvme-0"))["env"][2] == "PCI_RESOURCE_DEVICES_KUBEVIRT_IO_NVME=0000:01:00.0");
    CHECK(reported_devices()[2]["holder"]["claimUid"] == "a");

    ledger->unprepare("a");
    prepare_both(*ledger, "b");
    CHECK(mediated->scrubs == 1);
    CHECK(hardware.erased().empty());
}

}  // namespace kci::driver::test
