#pragma once

#include "model/device_model.hpp"
#include "plan/labels.hpp"

namespace kci {

struct ModelFile {
    DeviceModel model;
    Labels labels;     // of the nodes that have such a device
    std::string path;  // of a user's file
};

/// Gives the file for what a user has named as a model at `where`.
using ModelFinder = std::function<ModelFile(const std::string& given, const std::string& where)>;

Strings model_names();
ModelFile built_in_model(const std::string& name, const std::string& where);
ModelFile read_model(std::string_view text, const std::string& origin);

/// Takes any `id` and `class` of the map at `pointer`.
void read_identity(const YamlDocument& document, const std::string& pointer, DeviceModel& model);
/// What a device of this kind has of the model. It is refused if the kind cannot pass for that.
DeviceModel fitted_to(const std::string& kind, DeviceModel model, const std::string& where);

}  // namespace kci
