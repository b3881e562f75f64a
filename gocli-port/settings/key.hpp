#pragma once

#include "base/error.hpp"
#include "settings/table.hpp"

namespace kci {

/// The setting with this id, or null.
const Setting* find_setting(std::string_view id);
/// For an id that is known only at run time, as in `settings.on(setting_named(id))`.
const Setting& setting_named(std::string_view id);

/// Names a setting of one of `Types`, or of any type if none is listed.
template <ValueType... Types>
class SettingKey {
  public:
    /// A misspelt id, or that of a setting of another type, does not compile.
    consteval SettingKey(const char* id) : setting_(row(id)) {}
    SettingKey(const Setting& setting) : setting_(&setting) {
        if (!fits(setting)) fail("the setting {} is read as a type that it does not have", setting.id());
    }
    template <ValueType... Others>
    requires(sizeof...(Types) == 0) SettingKey(SettingKey<Others...> other) : setting_(&*other) {}

    const Setting& operator*() const { return *setting_; }
    const Setting* operator->() const { return setting_; }

  private:
    static constexpr bool fits(const Setting& setting) {
        return ((sizeof...(Types) == 0) || ... || (setting.type == Types));
    }
    static constexpr const Setting* row(std::string_view id) {
        for (const Setting& setting : setting_rows::table) {
            if (setting.has_id(id) && fits(setting)) return &setting;
        }
        throw Error("settings/table.hpp has no setting of this name and type");
    }

    const Setting* setting_;
};

using AnySetting = SettingKey<>;
using BooleanSetting = SettingKey<ValueType::boolean>;
using NumberSetting = SettingKey<ValueType::integer>;
using SizesSetting = SettingKey<ValueType::sizes>;
using SecretSetting = SettingKey<ValueType::url, ValueType::assignments>;
using TextSetting = SettingKey<ValueType::text, ValueType::choice, ValueType::name, ValueType::path,
                               ValueType::name_or_path, ValueType::cpu_list, ValueType::pci_address>;

}  // namespace kci
