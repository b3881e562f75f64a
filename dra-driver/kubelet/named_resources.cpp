#include "kubelet/named_resources.hpp"

#include "base/text.hpp"
#include "core/parameters.hpp"

namespace kci::driver {
namespace {

/// Names must be DNS subdomains: no capitals and no "domain/".
std::string plain_name(const std::string& attribute) { return lower(attribute.substr(attribute.rfind('/') + 1)); }

wire::NamedAttribute::Value& add_attribute(wire::NamedInstance& instance, const std::string& name) {
    auto* attribute = instance.add_attributes();
    attribute->set_name(plain_name(name));
    return *attribute->mutable_value();
}

void describe(const Device& device, wire::NamedInstance& instance) {
    instance.set_name(device.name);
    for (const auto& item : device.attributes.items()) {
        // Without their domains, two attributes can have one name.
        const auto is_namesake = [&](const auto& other) { return other.name() == plain_name(item.key()); };
        if (std::any_of(instance.attributes().begin(), instance.attributes().end(), is_namesake)) continue;
        const Json& typed = item.value();
        auto& value = add_attribute(instance, item.key());
        if (typed.contains("int")) {
            value.set_number(typed.at("int").get<std::int64_t>());
        } else if (typed.contains("bool")) {
            value.set_flag(typed.at("bool").get<bool>());
        } else if (typed.contains("version")) {
            value.set_version(typed.at("version").get<std::string>());
        } else {
            value.set_text(typed.at("string").get<std::string>());
        }
    }
    for (const auto& [name, amount] : device.capacity)
        add_attribute(instance, name).mutable_quantity()->set_text(quantity(amount));
}

}  // namespace

wire::ResourceModels named_resources(const Devices& devices) {
    wire::ResourceModels models;
    auto* named = models.add_models()->mutable_named();
    for (const Device& device : healthy_only(devices)) describe(device, *named->add_instances());
    return models;
}

Claim read_named_allocation(const wire::ClaimReference& reference, const Profiles& profiles) {
    Claim claim = {.claim_namespace = reference.claim_namespace(), .name = reference.name(), .uid = reference.uid()};
    if (reference.handles().empty()) {
        throw std::runtime_error("claim " + claim.full_name() + " was not allocated with structured parameters");
    }
    for (const auto& handle : reference.handles()) {
        for (const auto& result : handle.results()) {
            ClaimedDevice device = {.name = result.model().named().name()};
            for (const auto* raw :
                 {&handle.class_parameters(), &handle.claim_parameters(), &result.request_parameters()}) {
                if (!raw->text().empty()) apply_parameters(profiles, Json::parse(raw->text()), device);
            }
            claim.devices.push_back(device);
        }
    }
    return claim;
}

}  // namespace kci::driver
