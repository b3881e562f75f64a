#pragma once

#include "probes/driver_check/trial.hpp"

/// The kubelet's two calls, made straight to the driver's socket. No kubelet repeats them on demand.
namespace kci {

struct PluginAnswer {
    std::string error;
    Strings devices;  // as pool/name, sorted
};

/// Nothing if no socket in the driver's usual folder serves a known version of the protocol.
std::optional<PluginAnswer> call_prepare(const Trial& trial, const Json& claim);
std::optional<PluginAnswer> call_unprepare(const Trial& trial, const Json& claim);

}  // namespace kci
