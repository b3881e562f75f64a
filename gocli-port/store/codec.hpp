#pragma once

#include <map>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/names.hpp"
#include "base/secret.hpp"

namespace kci {

/// Reads or writes the members of one JSON object. A stored type names them once, in `void fields(Codec&, Type&)`,
/// so renaming a C++ member changes no file, and a new `optional` member needs no new version.
class Codec {
  public:
    template <typename Value>
    static Json encode(const Value& value) {
        Json json;
        // Writing only reads the value, but shares `fields` with reading.
        Codec(json, false, "").convert(const_cast<Value&>(value));
        return json;
    }

    template <typename Value>
    static Value decode(Json json) {
        Value value{};
        Codec(json, true, "").convert(value);
        return value;
    }

    template <typename Value>
    void required(const char* key, Value& value) {
        if (reading_ && !json_.contains(key)) fail<Damaged>("{}/{} is missing", path_, key);
        optional(key, value);
    }

    /// Where a file lacks it, the member keeps its default.
    template <typename Value>
    void optional(const std::string& key, Value& value) {
        if (!reading_ || json_.contains(key)) Codec(json_[key], reading_, path_ + "/" + key).convert(value);
    }

  private:
    Codec(Json& json, bool reading, std::string path) : json_(json), reading_(reading), path_(std::move(path)) {}

    template <typename Value>
    static constexpr bool has_fields = requires(Codec& codec, Value& value) {
        fields(codec, value);
    };

    template <typename Value>
    void convert(Value& value) {
        if constexpr (has_fields<Value>) {
            fields(*this, value);
        } else if constexpr (Named<Value>) {
            if (!reading_) json_ = name_of(value);
            const auto known = named<Value>(scalar_text(json_));
            if (!known) fail<Damaged>("{} cannot be {}", path_, json_.dump());
            if (reading_) value = *known;
        } else if (reading_) {
            value = json_.get<Value>();
        } else {
            json_ = value;
        }
    }

    void convert(Secret& secret) {
        if (reading_) {
            secret = Secret(json_.get<std::string>());
        } else {
            json_ = secret.reveal();
        }
    }

    template <typename Value>
    void convert(std::optional<Value>& value) {
        if (reading_ && !json_.is_null()) value.emplace();
        if (value) convert(*value);
    }

    template <typename Value>
    void convert(std::vector<Value>& values) {
        if (!reading_) json_ = Json::array();
        auto& items = json_.get_ref<Json::array_t&>();
        if (reading_) values.resize(items.size());
        items.resize(values.size());
        for (std::size_t index = 0; index < values.size(); ++index)
            Codec(items[index], reading_, fmt::format("{}/{}", path_, index)).convert(values[index]);
    }

    template <typename Value>
    void convert(std::map<std::string, Value>& values) {
        if (!reading_) json_ = Json::object();
        for (const auto& item : json_.get_ref<Json::object_t&>()) values[item.first];
        for (auto& [key, value] : values) optional(key, value);
    }

    Json& json_;
    bool reading_;
    std::string path_;  // for messages
};

}  // namespace kci
