#include "bench.hpp"
#include "core/cdi.hpp"
#include "core/ledger.hpp"
#include "fake_api.hpp"
#include "kinds/nic/parameters.hpp"
#include "kube/claim_status.hpp"
#include "kube/resource_claim.hpp"
#include "kube/slice_publisher.hpp"

namespace kci::driver::test {
namespace {

/// The real profiles of GPUs and vGPUs, over a pretend sysfs.
struct SysfsBench : Bench {
    SysfsBench() {
        config.offering.kinds = {"gpu", "vgpu"};
        plug_into_slot("vgpu-0", "0x1b36", "0x0005", "mbochs");
        fs::create_directories(plug_into_slot("gpu-0", "0x1234", "0x11e8", "vfio-pci").parent_path() /
                               "0000:01:00.0/mdev_supported_types/mbochs-small");
    }

    fs::path plug_into_slot(const std::string& name, const char* vendor, const char* id, const char* kernel_driver) {
        const std::string slot = std::to_string(++slots), bus = fmt::format("0000:{:02x}:00", slots);
        fs::path folder = paths().root / "sys/devices/pci0000:20" / (bus + ".0");
        write_file(paths().slots() / name, " " + slot + " 0\n");
        write_file(paths().root / "sys/bus/pci/slots" / slot / "address", bus + "\n");
        write_file(folder / "vendor", vendor);
        write_file(folder / "device", id);
        fs::create_symlink(kernel_driver, folder / "driver");
        fs::create_symlink(slot, folder / "iommu_group");
        fs::create_directories(paths().root / "sys/bus/pci/devices");
        fs::create_symlink("../../../devices/pci0000:20/" + bus + ".0",
                           paths().root / "sys/bus/pci/devices" / (bus + ".0"));
        return folder;
    }

    std::vector<Json> slices_with(std::vector<DraFeature> features, const std::string& driver = driver_name) {
        config.offering.features = std::move(features);
        std::vector<Json> specs;
        for (const auto& entry : pool_specs(config, driver, Node(config, profiles_for(config)).inventory.devices(), 1))
            specs.push_back(entry.second);
        return specs;
    }

    int slots = 0;
};

/// Makes its one device for each claim, as the kernel makes an mdev.
class MadeToOrder final : public DeviceProfile {
  public:
    MadeToOrder() : DeviceProfile({"vgpu", "VgpuConfig", "MDEV_ADDRESSES"}) {}

    std::vector<Location> discover() override { return {{.address = "parent"}}; }
    Json identify(const Location&) override { return Json::object(); }
    Device describe(const Location&, const Json&, const Config&) const override { return {.name = "vgpu-0-shared"}; }
    bool in_use(const Device&) override { return false; }
    void scrub(const Device&) override {}
    void set_parameter(const std::string&, const Json&, ClaimedDevice&) const override {}
    Json container_edits(const Device&, const ClaimedDevice*) const override { return Json::object(); }
    void provide(const Device&, const ClaimedDevice& claimed) override {
        if (claimed.share == "too-large") fail("no room");
        made.insert(claimed.share);
    }
    void reclaim(const Devices&, const std::vector<ClaimedDevice>& held) override {
        std::erase_if(made,
                      [&](const auto& share) { return std::ranges::count(held, share, &ClaimedDevice::share) == 0; });
    }

    std::set<std::string> made;
};

}  // namespace

TEST_CASE_METHOD(SysfsBench, "without counters, all the vGPUs on offer fit their parent at once") {
    const auto slices = slices_with({});
    REQUIRE(slices.size() == 1);
    std::uint64_t mebibytes = 0;
    for (const Json& device : slices[0]["devices"]) {
        CHECK_FALSE(device.contains("consumesCounters"));
        if (device.contains("capacity")) mebibytes += std::stoul(text_at(device, "/capacity/memory/value"));
    }
    CHECK(mebibytes == 128);
}

TEST_CASE_METHOD(SysfsBench, "counters stand with their devices up to 1.34, and in their own slice from 1.35") {
    const Json counters = Json::parse(R"([{"name": "vgpu-0", "counters": {"memory": {"value": "128Mi"}}}])");
    auto slices = slices_with({DraFeature::partitions});
    REQUIRE(slices.size() == 2);
    CHECK(slices[1]["sharedCounters"] == counters);
    CHECK(slices[1]["devices"].back()["consumesCounters"] ==
          Json::parse(R"([{"counterSet": "vgpu-0", "counters": {"memory": {"value": "64Mi"}}}])"));

    slices = slices_with({DraFeature::partitions, DraFeature::counter_slices});
    REQUIRE(slices.size() == 3);
    CHECK((slices[1]["sharedCounters"] == counters && !slices[1].contains("devices")));
    CHECK((slices[2]["devices"].size() == 10 && !slices[2].contains("sharedCounters")));
    CHECK(slices[0]["pool"]["resourceSliceCount"] == 3);
}

TEST_CASE_METHOD(SysfsBench, "a broken device is tainted only with the feature, and a withdrawn one never") {
    const auto gpu = [&](std::vector<DraFeature> features) {
        const Json first = slices_with(std::move(features))[0]["devices"][0];
        return first["name"] == "gpu-0" ? first : Json();
    };
    set_lab("failed/gpu-0");
    CHECK(gpu({DraFeature::taints}).is_null());
    set_lab("failed/gpu-0.broken");
    CHECK(gpu({}).is_null());
    CHECK(text_at(gpu({DraFeature::taints}), "/taints/0/effect") == "NoExecute");
}

TEST_CASE_METHOD(SysfsBench, "binding conditions and shares are published only with their features") {
    CHECK_FALSE(slices_with({})[0]["devices"][0].contains("bindingConditions"));
    CHECK(slices_with({})[0]["devices"].back()["name"] == "vgpu-0-large-0");
    auto slices = slices_with({DraFeature::binding, DraFeature::capacity, DraFeature::partitions});
    CHECK(slices[0]["devices"][0]["bindingConditions"] == Strings{"Attached"});
    const Json first = slices.at(1)["devices"][0];
    CHECK(dig(first, "/allowMultipleAllocations") == true);
    CHECK(dig(first, "/capacity/memory/requestPolicy/validValues") == Strings{"4Mi", "16Mi", "64Mi"});
}

TEST_CASE_METHOD(SysfsBench, "a lane's GPU is in another pool, under a fake address") {
    config.offering.lanes = {DeviceLane::fake_vfio};
    CHECK(slices_with({})[0]["devices"][0]["name"] == "vgpu-0-small-0");
    const Json attributes = slices_with({}, fake_vfio_driver_name)[0]["devices"][0]["attributes"];
    CHECK(attributes["resource.kubernetes.io/pciBusID"]["string"] == "faca:00:00.0");
    CHECK(attributes["pciAddress"]["string"] == "0000:02:00.0");
}

TEST_CASE_METHOD(SysfsBench, "a pool of several slices settles on one generation, and shrinks again") {
    config.offering.features = {DraFeature::partitions};
    for (int index = 1; index < 70; ++index) plug_into_slot(device_name("gpu", index), "0x1234", "0x11e8", "vfio-pci");
    FakeApi api;
    Node node(config, profiles_for(config));
    const SlicePublisher publisher(node, api, driver_name);
    const auto pool = [&](const std::string& suffix) {
        return dig(api.object("/apis/resource.k8s.io/v1/resourceslices/node01-" + driver_name + suffix), "/spec/pool");
    };
    REQUIRE(eventually([&] { return !pool("-2").is_null(); }));

    set_lab("failed/vgpu-0");
    node.inventory.rescan();
    node.changes.notify();
    const Json shrunk{{"name", "node01"}, {"generation", 2}, {"resourceSliceCount", 2}};
    CHECK(eventually([&] { return pool("") == shrunk && pool("-1") == shrunk && pool("-2").is_null(); }));
}

TEST_CASE_METHOD(SysfsBench, "the scheduler hears whether a GPU is attached") {
    Json object = allocated_claim("a", "gpu-0");
    CHECK_FALSE(awaits_attachment(config, object));
    object["status"]["allocation"]["devices"]["results"][0]["bindingConditions"] = Strings{"Attached"};
    CHECK(awaits_attachment(config, object));
    const auto verdict = [&](const side_channel::Fault& fault) {
        const Json said = attachment_statuses(Node(config, profiles_for(config)), object, fault)[0]["conditions"][0];
        return text_at(said, "/type") + "=" + text_at(said, "/status");
    };
    CHECK(verdict({}) == "Attached=True");
    CHECK(verdict({.delay_seconds = 1}) == "Attached=False");
    set_lab("failed/gpu-0");
    CHECK(verdict({}) == "AttachFailed=True");
}

TEST_CASE_METHOD(Bench, "what is made for a claim lasts as long as the claim, across failures and reboots") {
    const auto kind = std::make_shared<MadeToOrder>();
    Node node(config, {kind});
    kind->made = {"left-by-a-killed-driver"};
    std::optional<Ledger> ledger(std::in_place, node);
    const auto prepare = [&](const std::string& uid, const Strings& shares) {
        Claim claim{.uid = uid};
        for (const auto& share : shares) claim.devices.push_back({.name = "vgpu-0-shared", .share = share});
        Ledger::Attempt attempt(*ledger, uid, [] { return false; });
        return ledger->prepare(attempt, claim);
    };
    CHECK(kind->made.empty());
    const Claim both = prepare("a", {"one", "two"});
    prepare("b", {"three"});
    CHECK_FALSE(cdi_edits(cdi_name(both, both.devices[1].id())).is_null());
    CHECK_THROWS_WITH(prepare("c", {"four", "too-large"}), "no room");
    CHECK(kind->made == std::set<std::string>{"one", "two", "three"});

    kind->made.clear();
    ledger.emplace(node);
    ledger->unprepare("a");
    CHECK(kind->made == std::set<std::string>{"three"});
}

TEST_CASE("a NicConfig that is not understood is refused with the field") {
    const auto read = [](const char* parameters) {
        Json claim = allocated_claim("a", "nic-0-vf0");
        claim["status"]["allocation"]["devices"]["config"][0] = {
            {"source", "FromClaim"}, {"opaque", {{"driver", driver_name}, {"parameters", Json::parse(parameters)}}}};
        return read_claim(claim, "node01", profiles_for({.offering = {.kinds = {"nic"}}})).devices[0].parameters;
    };
    CHECK(read(R"({"vlan": 7, "address": "fd00::7/64"})") == Json{{"vlan", 7}, {"address", "fd00::7/64"}});
    CHECK(NicParameters({.parameters = read(R"({"address": "2001:DB8:0::1/64"})")}).address == "2001:db8::1/64");
    CHECK_THROWS_WITH(read(R"({"vlan": 4095})"), has_text("vlan must be a number from 0 to 4094"));
    CHECK_THROWS_WITH(read(R"({"mac": "01:00:00:00:00:01"})"), has_text("mac must be a unicast address"));
    CHECK_THROWS_WITH(read(R"({"name": "a; reboot"})"), has_text("name must be"));
    CHECK_THROWS_WITH(read(R"({"address": "192.0.2.1"})"), has_text("with its prefix"));
    CHECK_THROWS_WITH(read(R"({"ifName": "net1"})"), has_text("unknown field 'ifName'"));
}

}  // namespace kci::driver::test
