#pragma once
// The core of DRA mode: which claim has which device. It knows nothing of API versions.

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>

#include "core/checkpoint.hpp"
#include "core/node.hpp"

namespace kci::driver {

class Ledger {
  public:
    /// One prepare call, from the moment it arrives. It is void once its caller has given up, or an unprepare of its
    /// claim has overtaken it: nothing would release the devices after that.
    class Attempt {
      public:
        Attempt(Ledger& ledger, std::string uid, std::function<bool()> given_up);
        Attempt(const Attempt&) = delete;
        ~Attempt();

      private:
        friend Ledger;
        void require_wanted() const;

        Ledger& ledger_;
        std::string uid_;
        std::function<bool()> given_up_;
        bool overtaken_ = false;
        /// The devices that no other attempt may touch while this one works without the ledger's lock.
        std::set<std::string> reserved_;
    };

    /// Loads the checkpoint and writes the CDI files again, since a reboot clears them.
    explicit Ledger(Node& node);

    /// Makes the claim's devices available to containers, or throws and leaves them free.
    /// Repeating it changes nothing, but that `renamed` gives each device one more CDI name.
    Claim prepare(Attempt& attempt, Claim claim, bool renamed = false);
    /// Idempotent, and succeeds for a claim it never saw.
    void unprepare(const std::string& uid);
    /// Unprepares a claim that the kubelet has forgotten. Does nothing if the kubelet has asked to prepare it after
    /// `unwanted_since`, or if one of its devices is open.
    void release_abandoned(const Claim& claim, Clock::time_point unwanted_since);

    /// Notes the pods that now use a prepared claim.
    void set_pods(const std::string& uid, const std::vector<std::string>& pods);
    /// Brings provided devices, CDI files and reports in line with the inventory.
    void refresh();
    /// Tries again for what was still open when its claim was released.
    void reclaim();

    std::optional<Claim> find(const std::string& uid) const;
    std::vector<Claim> claims() const;

  private:
    /// Waits until no other attempt works on the claim's devices. Returns those that the claim does not hold yet.
    Devices reserve(Attempt& attempt, const Claim& claim);
    void hand_over(const Device& device, const Claim& claim);
    Claim record(const Attempt& attempt, Claim claim, bool renamed);
    void release(const std::string& uid);
    void check_available(const Claim& claim, const ClaimedDevice& claimed, const Devices& devices) const;
    bool must_wipe(const Claim& claim, const std::string& device) const;
    Holders holders() const;
    void provide(const ClaimedDevice& claimed, const Devices& devices);
    /// What a killed driver made for a claim that it never recorded goes too.
    void reclaim_unheld(const Devices& devices);
    /// A reboot takes away what was made for the claims.
    void follow_inventory();
    void commit(Checkpoint next);
    void write_derived_files();

    Node& node_;
    /// Never held while a device is being scrubbed.
    mutable std::mutex mutex_;
    Checkpoint state_;
    std::set<Attempt*> attempts_;
    std::condition_variable attempt_ended_;
    /// By UID, for prepared claims.
    std::map<std::string, Clock::time_point> last_attempts_;
};

}  // namespace kci::driver
