#include "base/shell.hpp"
#include "probes/driver_check/checks.hpp"
#include "probes/driver_check/plugin_calls.hpp"

namespace kci {
namespace {

Strings only_in(const ContainerView& one, const ContainerView& other) {
    Strings lines;
    std::set_difference(one.begin(), one.end(), other.begin(), other.end(), std::back_inserter(lines));
    return lines;
}

/// As a whole word: gpu-1 is not in gpu-10.
bool mentions(const std::string& text, const std::string& word) {
    const auto joins = [&](std::size_t at) {
        return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '-');
    };
    for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
        if (!joins(at - 1) && !joins(at + word.size())) return true;
    }
    return false;
}

/// Its name, its textual attributes and the node of its IOMMU group.
std::set<std::string> marks_of(const Trial& trial, const OfferedDevice& device) {
    constexpr std::size_t shortest = 4;
    std::set<std::string> marks{device.id.name};
    for (const auto& value : device.attributes) marks.insert(text_at(value, "/string"));
    if (const std::string address = device.attribute({"pciBusID", "pciAddress"}); !address.empty()) {
        const Outcome group =
            trial.guest().try_run("readlink " + shell_quote("/sys/bus/pci/devices/" + address + "/iommu_group"));
        if (group.status == 0) marks.insert("/dev/vfio/" + fs::path(trim(group.out)).filename().string());
    }
    std::erase_if(marks, [](const std::string& mark) { return mark.size() < shortest; });
    return marks;
}

void gets_what_it_claimed(Trial& trial) {
    const Holder& holder = trial.holder();
    const ContainerView without = view_without_claim(trial);
    const Strings granted = only_in(holder.view, without);
    if (granted.empty())
        fail<Violation>("a container with the claim has no variable, device node or mount that one without it lacks");
    const DeviceId own = holder.devices().at(0).id;
    std::map<std::string, Strings> owners;
    for (const auto& device : trial.subject.devices) {
        for (const auto& mark : marks_of(trial, device)) owners[mark].push_back(device.id.name);
    }
    for (const auto& [mark, names] : owners) {
        if (includes(names, own.name)) continue;
        for (const auto& line : granted) {
            if (mentions(line, mark))
                fail<Violation>("the pod has claimed {}, but has `{}`, and {} belongs to {}", own.name, line, mark,
                                join(names, ", "));
        }
    }
}

void exhaustion_waits(Trial& trial) {
    constexpr std::size_t most_in_a_claim = 32;
    for (const auto& device : trial.subject.devices) {
        if (dig(device.details, "/allowMultipleAllocations") == true || device.details.contains("consumesCounters"))
            fail<Inapplicable>("its devices are shared or partitioned, so their number does not say when they run out");
    }
    if (trial.subject.free > most_in_a_claim + 1)
        fail<Inapplicable>("the node has more devices than one claim can take");
    const std::string first = trial.holder().name,
                      rest = trial.subject.free > 1 ? trial.request(trial.subject.free - 1) : "";
    if (!rest.empty()) trial.await_running(rest);
    const std::string last = trial.request();
    trial.expect([&]() -> std::string {
        const Json pod = trial.pod(last);
        if (!dig(pod, "/spec/nodeName").is_null())
            fail<Violation>("with all {} devices held, one more pod was given one", trial.subject.free);
        return text_at(pod, "/status/conditions/0/reason") == "Unschedulable"
                   ? ""
                   : "the scheduler has not turned the last pod down";
    });
    const std::string leaving = rest.empty() ? first : rest;
    trial.delete_pod(leaving);
    trial.await_running(last);
    std::ignore = trial.look(last);
    trial.release(leaving);
    trial.release(last);
}

PluginAnswer required(const std::optional<PluginAnswer>& answer, const Trial& trial) {
    if (!answer)
        fail<Inapplicable>("no socket in /var/lib/kubelet/plugins/{} serves the DRA protocol", trial.subject.driver);
    return *answer;
}

void prepare_is_idempotent(Trial& trial) {
    const Holder& holder = trial.holder();
    const PluginAnswer answer = required(call_prepare(trial, holder.claim), trial);
    if (!answer.error.empty())
        fail<Violation>("a second NodePrepareResources for a prepared claim failed: {}", answer.error);
    const DeviceId own = holder.devices().at(0).id;
    if (!includes(answer.devices, own.pool + "/" + own.name))
        fail<Violation>("a second NodePrepareResources answered with [{}] for a claim of {}/{}",
                        join(answer.devices, " "), own.pool, own.name);
    expect_sharing(trial);
}

void unprepare_leaves_nothing(Trial& trial) {
    const Holder holder = trial.holder();
    trial.release(holder.name);
    if (const auto answer = call_unprepare(trial, holder.claim); answer && !answer->error.empty())
        fail<Violation>("a second NodeUnprepareResources failed: {}", answer->error);
}

}  // namespace

ContainerView view_without_claim(Trial& trial) {
    const std::string pod = trial.share(trial.holder().name, PodForm::with_witness);
    trial.await_running(pod);
    ContainerView view = trial.look(pod, "witness");
    trial.dismiss(pod);
    return view;
}

void expect_sharing(Trial& trial, const ContainerView& not_the_drivers) {
    const Holder& holder = trial.holder();
    const std::string pod = trial.share(holder.name);
    trial.await_running(pod);
    Strings lacking = only_in(holder.view, trial.look(pod));
    std::erase_if(lacking, [&](const std::string& line) { return not_the_drivers.contains(line); });
    if (!lacking.empty()) fail<Violation>("a second pod with the claim lacks {}", join(lacking, ", "));
    trial.dismiss(pod);
    std::ignore = trial.look(holder.name);
}

DriverChecks claim_checks() {
    return {{"isolation", "A container gets the device that it has claimed, and nothing of any other.",
             gets_what_it_claimed, Company::beside_others},
            {"sharing", "Two pods that share a claim get the same device, and one keeps it when the other ends.",
             [](Trial& trial) { expect_sharing(trial); }, Company::beside_others},
            {"exhaustion", "With every device held, a further pod waits, and runs once a holder has ended.",
             exhaustion_waits},
            {"prepare-idempotent", "Preparing a claim again succeeds, with the same devices.", prepare_is_idempotent},
            {"unprepare-clean", "Unpreparing leaves no CDI file, mount or claim status, and may be repeated.",
             unprepare_leaves_nothing}};
}

}  // namespace kci
