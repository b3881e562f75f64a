#include "core/checkpoint.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "core/files.hpp"
#include "core/log.hpp"

namespace kci::driver {
namespace {

constexpr int checkpoint_version = 1;

std::filesystem::path spare_of(const std::filesystem::path& file) { return file.string() + ".spare"; }

Json encode(const Claim& claim) {
    Json devices = Json::array();
    for (const auto& device : claim.devices) {
        devices.push_back({{"serial", device.name},
                           {"request", device.request},
                           {"wipe", device.wipe},
                           {"adminAccess", device.admin_access}});
        if (!device.parameters.is_null()) devices.back()["parameters"] = device.parameters;
        if (!device.share.empty()) devices.back().update({{"share", device.share}, {"consumed", device.consumed}});
    }
    return {{"namespace", claim.claim_namespace},   {"name", claim.name}, {"uid", claim.uid},
            {"podClaimName", claim.pod_claim_name}, {"devices", devices}, {"pods", claim.pods},
            {"cdiNames", claim.cdi_names}};
}

Claim decode_claim(const Json& stored) {
    Claim claim{.claim_namespace = stored.at("namespace"),
                .name = stored.at("name"),
                .uid = stored.at("uid"),
                .pod_claim_name = stored.at("podClaimName"),
                .pods = stored.at("pods"),
                .cdi_names = stored.value("cdiNames", 1)};
    for (const Json& device : stored.at("devices")) {
        claim.devices.push_back({device.at("serial"), device.at("request"), device.at("wipe"), device.at("adminAccess"),
                                 dig(device, "/parameters"), text_at(device, "/share"), dig(device, "/consumed")});
    }
    return claim;
}

Checkpoint decode(const Json& stored) {
    if (stored.is_discarded()) fail("it is not JSON");
    if (stored.at("version") != checkpoint_version) fail("its version is {}", stored.at("version").dump());
    const Json& data = stored.at("data");
    if (stored.at("sha256") != sha256(data.dump())) throw std::runtime_error("its checksum does not match");
    Checkpoint checkpoint{.last_holders = data.at("lastHolders")};
    for (const Json& claim : data.at("claims")) checkpoint.claims[claim.at("uid")] = decode_claim(claim);
    return checkpoint;
}

std::optional<Checkpoint> load_copy(const std::filesystem::path& file) {
    if (!fs::exists(file)) return std::nullopt;
    const Json stored = Json::parse(read_file_or_empty(file), nullptr, false);
    if (const Json& version = dig(stored, "/version"); version.is_number_integer() && version > checkpoint_version) {
        fail(
            "checkpoint {} was written by a newer driver: it has version {}, and this one reads up to {}. Run the "
            "newer driver again, or delete the pods that hold devices and then this file and its spare copy.",
            file.string(), version.dump(), checkpoint_version);
    }
    try {
        return decode(stored);
    } catch (const std::exception& error) {
        log("checkpoint {0} is damaged: {1}. It is kept as {0}.damaged, and prepared claims are recovered from the "
            "spare copy or the history. If a pod then lacks its device, delete the pod and create it again.",
            file.string(), error.what());
        std::filesystem::rename(file, file.string() + ".damaged");
        return std::nullopt;
    }
}

}  // namespace

void save_checkpoint(const std::filesystem::path& file, const Checkpoint& checkpoint) {
    Json claims = Json::array();
    for (const auto& entry : checkpoint.claims) claims.push_back(encode(entry.second));
    const Json data = {{"claims", claims}, {"lastHolders", checkpoint.last_holders}};
    const Json stored = {{"version", checkpoint_version}, {"sha256", sha256(data.dump())}, {"data", data}};
    const std::string text = stored.dump(2) + "\n";
    update_file(spare_of(file), text);
    update_file(file, text, Durability::on_disk);
}

std::optional<Checkpoint> load_checkpoint(const std::filesystem::path& file) {
    if (auto checkpoint = load_copy(file)) return checkpoint;
    return load_copy(spare_of(file));
}

}  // namespace kci::driver
