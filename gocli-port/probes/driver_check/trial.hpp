#pragma once

#include <set>

#include "probes/driver_check/subject.hpp"

namespace kci {

/// The driver has broken a rule. The text says what was seen.
struct Violation : Error {
    using Error::Error;
};

/// The check does not apply. The text says why.
struct Inapplicable : Error {
    using Error::Error;
};

/// What a container sees: a line for each variable, device node and mount.
using ContainerView = std::set<std::string>;

/// A running pod with a claim of the same name.
struct Holder {
    std::string name;
    Json claim;  // as it was when the pod had started
    ContainerView view;

    [[nodiscard]] std::vector<AllocatedDevice> devices() const { return allocated_devices(claim); }
};

enum class PodForm {
    plain,
    with_witness,   // a second container, called witness, has no claim
    showing_health  // on 1.34 such a pod can lose its status for good, so it must not meet a restart
};

/// The claims and pods through which the checks use a driver.
class Trial {
  public:
    Trial(const Cluster& cluster, Subject found);

    const Subject subject;

    /// The same trial with the same holder, for another thread, which has its own connections in `cluster`.
    [[nodiscard]] Trial companion(const Cluster& cluster);

    /// With the time that one wait may take, from now.
    [[nodiscard]] Cluster cluster() const;
    [[nodiscard]] Guest guest() const { return cluster().guest(subject.node); }
    /// Waits until `gap` is empty. If the time runs out, the last gap is a violation.
    void expect(const std::function<std::string()>& gap) const;
    /// Whether `seen` comes true within a short time, for what a driver need not offer.
    [[nodiscard]] bool happens_soon(const std::function<bool()>& seen) const;

    /// One pod with one device, which checks hand on to each other until one releases it.
    const Holder& holder();
    /// Makes a claim for `count` devices, and a pod for it. Returns their name.
    std::string request(std::size_t count = 1);
    /// Makes a pod with a claim that exists.
    std::string share(const std::string& claim, PodForm form = PodForm::plain);
    void await_running(const std::string& pod, int restarts = 0) const;
    [[nodiscard]] Json pod(const std::string& name) const;
    [[nodiscard]] Json claim(const std::string& name) const;

    [[nodiscard]] std::string execute(const std::string& pod, const std::string& script,
                                      const std::string& container = "main") const;
    /// Also runs the command that proves a device, unless it is another container than the main one.
    [[nodiscard]] ContainerView look(const std::string& pod, const std::string& container = "main") const;

    void delete_pod(const std::string& name) const;
    void await_gone(const std::string& pod) const;
    /// Ends a pod that shares the claim of another.
    void dismiss(const std::string& pod) const;
    /// Ends a pod and its claim, and expects that nothing of them is left.
    void release(const std::string& name);
    /// Removes all pods and claims, by force if they do not go.
    void clear();

    /// The warnings about the trial's pods.
    [[nodiscard]] Strings warnings() const;

  private:
    [[nodiscard]] Strings traces(const std::string& claim_uid) const;

    std::reference_wrapper<const Cluster> cluster_;
    std::optional<Holder> holder_;
    Strings claims_, traces_at_start_;
    int made_ = 0;
};

}  // namespace kci
