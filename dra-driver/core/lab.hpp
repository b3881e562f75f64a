#pragma once
// The side channel through which kci marks devices as failed and injects faults: files in two folders.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "contract/fault.hpp"
#include "core/change_signal.hpp"
#include "core/config.hpp"
#include "core/defect.hpp"

namespace kci::driver {

class Lab {
  public:
    /// `changes` must fire when a file in folders() changes.
    Lab(Paths paths, ChangeSignal& changes) : paths_(std::move(paths)), changes_(changes) {}

    std::vector<std::filesystem::path> folders() const { return {paths_.failed(), paths_.faults(), paths_.slots()}; }

    bool has(Defect defect) const { return may_have_defects && is_asked_for(defect); }
    bool has_failed(const std::string& name) const;
    /// In RFC 3339. Empty unless the device is broken.
    std::string broken_since(const std::string& name) const;
    /// What the topology gives each device, by its name.
    Json traits() const;
    side_channel::Fault fault(const std::string& call) const;

    /// Acts out the fault set for `call`, if any. Throws for `error`, and when a delay is cut short by `stop`
    /// or because the caller has `given_up`.
    void suffer_fault(const std::string& call, const std::stop_token& stop,
                      const std::function<bool()>& given_up) const;

  private:
    bool is_asked_for(Defect defect) const;
    Paths paths_;
    ChangeSignal& changes_;
};

}  // namespace kci::driver
