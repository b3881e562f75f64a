#include "probes/driver_check/trial.hpp"

#include "base/shell.hpp"
#include "cluster/readiness.hpp"
#include "documents/embedded.hpp"
#include "model/addressing.hpp"
#include "plan/examples.hpp"

namespace kci {
namespace {

/// Twice the kubelet's longest pause between two tries.
constexpr Duration usual_patience = 180s;
const std::string pods_path = "/api/v1/namespaces/" + check_namespace + "/pods";
const std::string events_path = "/api/v1/namespaces/" + check_namespace + "/events";

std::string claims_path(const Cluster& cluster) {
    return dra_path(cluster.spec.provider.dra_api, "namespaces/" + check_namespace + "/resourceclaims");
}

Json warning_events(const Cluster& cluster, const std::string& pod) {
    return cluster.api().list(events_path + "?fieldSelector=" +
                              url_encode("type=Warning" + (pod.empty() ? "" : ",involvedObject.name=" + pod)));
}

}  // namespace

Trial::Trial(const Cluster& cluster, Subject found) : subject(std::move(found)), cluster_(cluster) {
    const Json objects = render_template("manifests/driver-check.yaml").front();
    cluster.api().apply(Json::array({objects.at("namespace"), objects.at("account")}));
    traces_at_start_ = traces("no-such-claim");
}

Trial Trial::companion(const Cluster& cluster) {
    constexpr int most_pods = 5;
    Trial other = *this;
    other.cluster_ = cluster;
    made_ += most_pods;
    return other;
}

Cluster Trial::cluster() const { return cluster_.get().allowing(usual_patience).with_asked_time_anew(); }

void Trial::expect(const std::function<std::string()>& gap) const {
    std::string last;
    const auto start = Clock::now();
    try {
        await_no_gap(cluster(), "the driver", [&] { return last = gap(); });
    } catch (const TimedOut&) {
        if (last.empty()) throw;
        fail<Violation>("after {:.0f} s, {}", seconds_since(start), last);
    }
}

bool Trial::happens_soon(const std::function<bool()>& seen) const {
    const Deadline brief = cluster().deadline.renewed(15s);
    bool happened = false;
    expect([&] { return (happened = seen()) || brief.expired() ? "" : "nothing has happened"; });
    return happened;
}

const Holder& Trial::holder() {
    if (!holder_) {
        const std::string name = request();
        await_running(name);
        holder_ = Holder{name, claim(name), look(name)};
    }
    return *holder_;
}

std::string Trial::request(std::size_t count) {
    const std::string name = claims_.emplace_back(fmt::format("check-{}", ++made_));
    const Json selector{{"cel", {{"expression", "device.driver == " + Json(subject.driver).dump()}}}};
    Json devices;
    devices["requests"].push_back(
        {{"name", "device"},
         {"exactly",
          {{"deviceClassName", subject.device_class}, {"count", count}, {"selectors", Json::array({selector})}}}});
    if (!subject.parameters.is_null())
        devices["config"].push_back({{"opaque", {{"driver", subject.driver}, {"parameters", subject.parameters}}}});
    const Json spec = claiming_pod(cluster_.get().spec.provider, name, devices, Json()).front().at("spec").at("spec");
    cluster().api().create(claims_path(cluster_), {{"metadata", {{"name", name}}}, {"spec", spec}});
    --made_;  // the pod takes the same name
    return share(name);
}

std::string Trial::share(const std::string& claim, PodForm form) {
    std::string name = fmt::format("check-{}", ++made_);
    // The kubelet of 1.34 shows health only for an entry with the claim's name. It then lists a device once for each
    // prepare, under its first CDI name, and the API server refuses a status in which a name is repeated.
    const std::string entry = form == PodForm::showing_health ? claim : "device";
    Json object = render_template("manifests/driver-check.yaml", {{"name", name},
                                                                  {"claim", claim},
                                                                  {"entry", entry},
                                                                  {"node", node_name(subject.node)},
                                                                  {"image", subject.image}})[0]["pod"];
    if (Json& containers = object["spec"]["containers"]; form == PodForm::with_witness)
        containers.emplace_back(Json(containers.front())).update({{"name", "witness"}, {"resources", Json::object()}});
    cluster().api().create(pods_path, object);
    return name;
}

Json Trial::pod(const std::string& name) const { return cluster().api().get(pods_path + "/" + name); }

Json Trial::claim(const std::string& name) const { return cluster().api().get(claims_path(cluster_) + "/" + name); }

void Trial::await_running(const std::string& name, int restarts) const {
    constexpr int tries = 5;
    std::optional<int> failed_before;
    auto next_look = Clock::now() + 5s;
    std::string reason;
    expect([&]() -> std::string {
        const Json object = pod(name);
        const Json& containers = dig(object, "/status/containerStatuses");
        const auto runs = [&](const Json& one) {
            return !dig(one, "/state/running").is_null() && dig(one, "/restartCount") >= restarts;
        };
        if (!containers.empty() && std::all_of(containers.begin(), containers.end(), runs)) return {};
        if (Clock::now() >= next_look) {
            next_look = Clock::now() + 4s;
            int failed = 0;
            for (const auto& event : warning_events(cluster(), name)) {
                reason = text_at(event, "/message");
                if (includes(Strings{"Failed", "FailedPrepareDynamicResources"}, text_at(event, "/reason")))
                    failed += event.value("count", 1);
            }
            if (!failed_before) failed_before = failed;
            if (failed >= *failed_before + tries)
                fail<Violation>("the pod {} did not start in {} tries: {}", name, tries, reason);
            // A change makes the kubelet try again at once, and not in a minute.
            if (failed > 0)
                cluster().api().merge_patch(
                    pods_path + "/" + name,
                    {{"metadata", {{"annotations", {{"retry", std::to_string(unix_time())}}}}}});
        }
        return trim(fmt::format("the pod {} does not run. {}", name, reason));
    });
}

std::string Trial::execute(const std::string& name, const std::string& script, const std::string& container) const {
    const Strings argv{cluster_.get().paths.kubectl(),
                       "--kubeconfig",
                       cluster_.get().paths.kubeconfig(),
                       "--namespace",
                       check_namespace,
                       "exec",
                       name,
                       "--container",
                       container,
                       "--",
                       "sh",
                       "-c",
                       script};
    Outcome outcome;
    expect([&]() -> std::string {
        outcome = run({.argv = argv}, cluster().deadline.tick({"a command in the pod " + name}));
        // A kubelet that has just restarted refuses until it knows the pod again.
        return outcome.status == 0 || contains(outcome.err, "command terminated with exit code") ? ""
                                                                                                 : trim(outcome.err);
    });
    if (outcome.status != 0)
        fail<Violation>("a command in the pod {} exited with status {}: {}", name, outcome.status,
                        trim(last_lines(outcome.err, 10)));
    return outcome.out;
}

ContainerView Trial::look(const std::string& name, const std::string& container) const {
    std::string script =
        R"(env; find /dev -type c -o -type b; while read -r _ place _; do echo "mount $place"; done </proc/mounts)";
    if (container == "main" && !subject.command.empty())
        script += "\nexec sh -c " + shell_quote(subject.command) + " >&2";
    ContainerView view;
    for (auto& line : split(execute(name, script, container), '\n')) {
        if (!line.starts_with("HOSTNAME=")) view.insert(std::move(line));
    }
    return view;
}

void Trial::delete_pod(const std::string& name) const { cluster().api().remove(pods_path + "/" + name); }

void Trial::await_gone(const std::string& name) const {
    expect([&] {
        return pod(name).is_null() ? ""
                                   : fmt::format("the deleted pod {} is still there, as when unprepare fails", name);
    });
}

void Trial::dismiss(const std::string& name) const {
    delete_pod(name);
    await_gone(name);
}

Strings Trial::traces(const std::string& claim_uid) const {
    const std::string script = R"(shopt -s nullglob
for file in {/var/run,/etc}/cdi/*.{json,yaml}; do
    [[ -f $file && $(<"$file") == *"$1"* ]] && echo "the CDI file $file, which names the claim" || echo "the CDI file $file"
done
find /var/lib/kubelet/plugins -name "*$1*" -printf 'the file %p\n'
while read -r _ place _; do
    [[ $place != /var/lib/kubelet/plugins/* && $place != *"$1"* && $place != *"$2"* ]] || echo "the mount $place"
done </proc/mounts)";
    return split(guest().run(script_command(script, {claim_uid, subject.driver})), '\n');
}

void Trial::release(const std::string& name) {
    const std::string own = name;  // `name` may be the holder's
    const std::string uid = text_at(claim(own), "/metadata/uid");
    if (holder_ && holder_->name == own) holder_.reset();
    std::erase(claims_, own);
    dismiss(own);
    expect([&]() -> std::string {
        const Json status = dig(claim(own), "/status");
        if (status.contains("allocation") || status.contains("devices"))
            return "the claim's status is still " + status.dump();
        Strings left = traces(uid);
        // What names no claim may be another one's.
        std::erase_if(left, [&](const std::string& trace) {
            return includes(traces_at_start_, trace) ||
                   (!claims_.empty() && !contains(trace, uid) && !trace.ends_with("the claim"));
        });
        return left.empty() ? "" : "the node still has " + join(left, ", and ");
    });
    cluster().api().remove(claims_path(cluster_) + "/" + own);
}

void Trial::clear() {
    holder_.reset();
    claims_.clear();
    const auto none_left = [&](const std::string& path) {
        return [this, path] { return cluster().api().list(path).empty() ? "" : "some are left"; };
    };
    cluster().api().remove(pods_path);
    if (failure_of([&] { expect(none_left(pods_path)); })) cluster().api().remove(pods_path + "?gracePeriodSeconds=0");
    cluster().api().remove(claims_path(cluster_));
    expect(none_left(claims_path(cluster_)));
    // What a failed check has left is not the next one's fault.
    traces_at_start_ = traces("no-such-claim");
}

Strings Trial::warnings() const {
    Strings lines;
    for (const auto& event : warning_events(cluster(), {}))
        lines.push_back(fmt::format("[event of {}] {}: {}", text_at(event, "/involvedObject/name"),
                                    text_at(event, "/reason"), text_at(event, "/message")));
    return lines;
}

}  // namespace kci
