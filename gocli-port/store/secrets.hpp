#pragma once

#include "settings/settings.hpp"
#include "store/record.hpp"

/// Each tells system/masking.hpp of the secrets that it can find there.
namespace kci {

void hide_secrets_of(const Environment& environment);
void hide_secrets_of(const Settings& settings);
void hide_secrets_of(const DriverSource& driver);
void hide_secrets_of(const ClusterRecord& record);

}  // namespace kci
