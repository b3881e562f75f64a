#pragma once

#include <map>
#include <memory>

#include "base/files.hpp"
#include "qemu/monitor.hpp"

namespace kci {

/// Why a guest is not running.
struct Trouble {
    std::string what;
    std::string remedy = "Run `kci start`.";

    [[nodiscard]] std::string text() const { return what + ". " + remedy; }
};

/// The QEMU of a node or of the hub, whether it runs or not. Its files are in one folder of the cluster's.
class Vm {
  public:
    explicit Vm(fs::path folder) : folder_(std::move(folder)) {}
    virtual ~Vm() = default;

    [[nodiscard]] virtual std::optional<int> pid() const = 0;
    /// "running", "paused", "io-error" and so on. It answers while the monitor is in use.
    [[nodiscard]] virtual std::string run_state() const = 0;
    [[nodiscard]] virtual std::unique_ptr<Monitor> connect() const = 0;
    /// The helper process that links a node with the host. It is started if it does not run.
    [[nodiscard]] virtual std::unique_ptr<Monitor> uplink(const Deadline& deadline) = 0;
    /// `none` for a hub that needs none, and for a QEMU that has its user-mode network built in, as an earlier kci
    /// started them.
    enum class UplinkState { none, awaited, running, ended };
    [[nodiscard]] virtual UplinkState uplink_state() const = 0;
    /// A new qcow2 disk in its folder. `backing` is relative to that.
    virtual void create_overlay(const std::string& name, const std::string& backing) const = 0;

    [[nodiscard]] const fs::path& folder() const { return folder_; }
    [[nodiscard]] std::string name() const { return folder_.filename(); }
    [[nodiscard]] fs::path console_file() const { return folder_ / "console.log"; }
    [[nodiscard]] bool running() const { return pid().has_value(); }
    [[nodiscard]] std::optional<Trouble> trouble() const;
    /// By thread, how long each has been ready to run while the host had no CPU for it.
    [[nodiscard]] virtual std::map<std::string, Duration> cpu_waits() const;
    /// Waits until QEMU listens.
    [[nodiscard]] std::unique_ptr<Monitor> monitor(const Deadline& deadline) const;

    /// Starts a QEMU that outlives this process, and watches it.
    void launch(const Strings& argv);
    void kill();
    void set_watched(bool watched);
    /// Fails if it is watched, and has ended or halted for good.
    void require_alive();

  protected:
    virtual void start_process(const Strings& argv) = 0;
    virtual void kill_process() = 0;
    /// Known only for a QEMU that this process started.
    virtual std::optional<int> exit_status() = 0;

  private:
    fs::path folder_;
    std::mutex guard_;
    bool watched_ = false;
    Clock::time_point state_checked_ = Clock::now();
};

}  // namespace kci
