#include "store/secrets.hpp"

#include "base/url.hpp"
#include "settings/shown_values.hpp"
#include "system/masking.hpp"

namespace kci {
namespace {

void hide_assignments(const Secret& text) {
    hide_secrets_in(text.reveal());
    for (const auto& [key, value] : split_assignments(text)) {
        // Without the names of images, no message about a driver's pods could be understood.
        if (!contains(lower(key), "image")) hide(value);
    }
}

void hide_setting(const Setting& setting, const Secret& value) {
    if (setting.type == ValueType::assignments) return hide_assignments(value);
    hide_secrets_in(value.reveal());
    hide(Url::of(value.reveal()).password);
}

}  // namespace

void hide_secrets_of(const Environment& environment) {
    for (const auto& [name, value] : environment) hide_secrets_in(name + "=" + value);
}

void hide_secrets_of(const Settings& settings) {
    hide_secrets_in(settings.values().dump());
    for (const auto& setting : setting_table()) {
        if (setting.may_hold_secret()) hide_setting(setting, settings.secret(setting));
    }
}

void hide_secrets_of(const DriverSource& driver) {
    for (const auto& text : driver.set) hide_assignments(text);
    for (const auto& file : driver.values) {
        if (fs::is_regular_file(file) && fs::file_size(file) <= max_values_size)
            hide_secrets_in(read_file_or_empty(file));
    }
}

void hide_secrets_of(const ClusterRecord& record) {
    for (const auto& [id, value] : record.secret_request) hide_setting(setting_named(id), value);
    for (const auto& entry : record.request) hide_secrets_in(entry.second);
    for (const auto& path : record.own_files) {
        for (const NodeRole* role : {&record.guest.control_plane, &record.guest.worker}) {
            if (role->files.contains(path)) hide_secrets_in(role->files.at(path));
        }
        for (const auto& [name, own] : record.guest.own_setups) {
            if (own.role.files.contains(path)) hide_secrets_in(own.role.files.at(path));
        }
    }
    hide_secrets_in(record.guest.cluster_configuration.dump(1));
    hide_secrets_of(record.own_driver);
}

}  // namespace kci
