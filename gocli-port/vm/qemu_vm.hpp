#pragma once

#include "system/daemon.hpp"
#include "vm/vm.hpp"

namespace kci {

/// A real QEMU, and its uplink. Both run in the cluster's folder.
class QemuVm final : public Vm {
  public:
    explicit QemuVm(const fs::path& files)
        : Vm(files), identity_(files / "qemu.lock"), uplink_identity_(files / "uplink.lock") {}

    [[nodiscard]] std::optional<int> pid() const override { return Daemon(identity_).pid(); }
    [[nodiscard]] std::string run_state() const override;
    [[nodiscard]] std::unique_ptr<Monitor> connect() const override;
    [[nodiscard]] std::unique_ptr<Monitor> uplink(const Deadline& deadline) override;
    [[nodiscard]] UplinkState uplink_state() const override;
    void create_overlay(const std::string& disk, const std::string& backing) const override;

  private:
    void start_process(const Strings& argv) override;
    void kill_process() override;
    std::optional<int> exit_status() override { return child_ ? child_->wait_for(1s) : std::nullopt; }

    fs::path identity_, uplink_identity_;
    std::optional<Child> child_, uplink_child_;
};

}  // namespace kci
