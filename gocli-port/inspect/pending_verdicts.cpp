#include "inspect/pending_verdicts.hpp"

#include <set>

#include "inspect/device_cel.hpp"
#include "inspect/placement.hpp"

namespace kci {
namespace {

const Json& called(const Json& objects, const std::string& name, const std::string& space = {}) {
    static const Json none;
    const auto found = std::find_if(objects.begin(), objects.end(), [&](const Json& object) {
        return text_at(object, "/metadata/name") == name && text_at(object, "/metadata/namespace") == space;
    });
    return found == objects.end() ? none : *found;
}

const Json& claim_of(const PendingFacts& facts, const Json& entry) {
    return called(facts.claims, claim_name(facts.pod, entry), text_at(facts.pod, "/metadata/namespace"));
}

/// One way to meet a request: the request itself, or one of its `firstAvailable`.
struct Wish {
    std::string name;
    Json details;

    [[nodiscard]] bool wants_all() const { return text_at(details, "/allocationMode") == "All"; }
    [[nodiscard]] std::size_t count() const { return wants_all() ? 1 : details.value("count", 1); }
    [[nodiscard]] std::string device_class() const { return text_at(details, "/deviceClassName"); }
};

std::vector<Wish> wishes_of(const Json& request) {
    const std::string name = text_at(request, "/name");
    std::vector<Wish> wishes;
    for (const auto& choice : dig(request, "/firstAvailable"))
        wishes.push_back({name + "/" + text_at(choice, "/name"), choice});
    if (wishes.empty()) wishes.push_back({name, request.value("exactly", request)});
    return wishes;
}

/// A request for an amount of a capacity is also a selector for devices that have as much.
Strings own_selectors(const Wish& wish) {
    Strings selectors = selectors_of(wish.details);
    for (const auto& amount : dig(wish.details, "/capacity/requests").items()) {
        const auto slash = amount.key().find('/');
        selectors.push_back(
            fmt::format("device.capacity[{}][{}].compareTo(quantity({})) >= 0",
                        slash == std::string::npos ? "device.driver" : Json(amount.key().substr(0, slash)).dump(),
                        Json(amount.key().substr(slash + 1)).dump(), amount.value().dump()));
    }
    return selectors;
}

bool asks_for_more(const std::string& selector) {
    return contains(selector, "device.capacity") && !contains(selector, "device.attributes") &&
           (contains(selector, ">") || contains(selector, "isGreaterThan"));
}

std::string devices_text(std::size_t count) { return fmt::format("{} device{}", count, count == 1 ? "" : "s"); }

class Examination {
  public:
    Examination(const PendingFacts& facts, const Judgements& judgements) : facts_(facts), judgements_(judgements) {
        for (const auto& node : facts.nodes) {
            if (may_run_on(facts.pod, node)) nodes_.push_back(&node);
        }
    }

    std::vector<Verdict> run() {
        // A claim that is allocated already ties the pod's others to its node.
        for (const auto& entry : dig(facts_.pod, "/spec/resourceClaims")) examine_existence(entry);
        for (const auto& entry : dig(facts_.pod, "/spec/resourceClaims")) {
            const Json& claim = claim_of(facts_, entry);
            if (!claim.is_null() && dig(claim, "/status/allocation").is_null()) examine_requests(claim);
        }
        const bool all_fit = std::all_of(verdicts_.begin(), verdicts_.end(),
                                         [](const Verdict& one) { return one.cause == Cause::fits; });
        if (all_fit && needs_.size() > 1 && !is_met_on_a_node(needs_, [](const DeviceRow&) { return true; }))
            verdicts_.push_back(
                {"", "", Cause::too_few,
                 "Each request can be met alone, but no one node has enough free devices for all of them."});
        examine_events();
        return std::move(verdicts_);
    }

  private:
    /// The free devices from which a request with only one wish must take `count`.
    struct Need {
        std::string request;
        std::size_t count;
        std::vector<const DeviceRow*> rows;
    };
    using Filter = std::function<bool(const DeviceRow&)>;

    void examine_existence(const Json& entry) {
        const std::string space = text_at(facts_.pod, "/metadata/namespace"), name = claim_name(facts_.pod, entry);
        const std::string source = text_at(entry, "/resourceClaimTemplateName");
        const Json& claim = claim_of(facts_, entry);
        if (claim.is_null() && source.empty()) {
            verdicts_.push_back(
                {name, "", Cause::missing_claim, fmt::format("The ResourceClaim {}/{} does not exist.", space, name)});
        } else if (claim.is_null()) {
            verdicts_.push_back({text_at(entry, "/name"), "", Cause::missing_claim,
                                 fmt::format("The ResourceClaimTemplate {}/{} {}.", space, source,
                                             called(facts_.templates, source, space).is_null()
                                                 ? "does not exist"
                                                 : "has not been made into a claim yet")});
        }
        const Json& place = dig(claim, "/status/allocation/nodeSelector");
        if (nodes_.empty() ||
            std::any_of(nodes_.begin(), nodes_.end(), [&](const Json* node) { return meets(*node, place); })) {
            std::erase_if(nodes_, [&](const Json* node) { return !meets(*node, place); });
            return;
        }
        Strings others;
        for (const auto& node : facts_.nodes) {
            if (meets(node, place)) others.push_back(text_at(node, "/metadata/name"));
        }
        verdicts_.push_back(
            {name, "", Cause::other_node,
             fmt::format("It is allocated on another node ({}), where the pod may not run.", join(others, ", "))});
    }

    [[nodiscard]] std::optional<DeviceVerdict> by_selectors(const DeviceRow& row, const Strings& selectors,
                                                            Cause if_false) const {
        for (const auto& selector : selectors) {
            const Judgement& judgement = judgements_.at({selector, row.device.id});
            const Strings values = values_named_in(selector, row.device);
            const std::string has = values.empty() ? "" : "has " + join(values, ", ") + ", and so ",
                              shown = printable(trim(selector));
            if (judgement.is == Judgement::Is::no)
                return DeviceVerdict{&row, if_false, fmt::format("{}makes `{}` false", has, shown)};
            if (judgement.is == Judgement::Is::error)
                return DeviceVerdict{&row, Cause::selector_error,
                                     fmt::format("makes `{}` fail: {}", shown, judgement.message)};
            if (judgement.is == Judgement::Is::unknown)
                return DeviceVerdict{&row, Cause::unknown,
                                     fmt::format("{}may not meet `{}`, which could not be evaluated: {}", has, shown,
                                                 judgement.message)};
        }
        return std::nullopt;
    }

    [[nodiscard]] DeviceVerdict judge(const DeviceRow& row, const Wish& wish, const Json& device_class) const {
        if (row.device.details.is_null())
            return {&row, Cause::unhealthy, "is " + (row.health == "Unhealthy" ? lower(row.health) : "in no slice")};
        if (auto verdict = by_selectors(row, selectors_of(dig(device_class, "/spec")), Cause::other_class))
            return *verdict;
        if (auto verdict = by_selectors(row, own_selectors(wish), Cause::selector)) return *verdict;
        if (std::none_of(nodes_.begin(), nodes_.end(), [&](const Json* node) { return reaches(*node, row.device); }))
            return {&row, Cause::other_node, "is on a node where the pod may not run"};
        if (const std::string taint =
                untolerated_taint(row.device, facts_.taint_rules, dig(wish.details, "/tolerations"));
            !taint.empty())
            return {&row, Cause::taint, "has the taint " + taint};
        const bool shares =
            dig(wish.details, "/adminAccess") == true || dig(row.device.details, "/allowMultipleAllocations") == true;
        if (!row.claim.empty() && !shares) return {&row, Cause::held, "is held by " + row.holder()};
        return {&row, Cause::fits, "fits"};
    }

    /// How many devices that have come at least as far as `least` one of the cluster's nodes has at most.
    [[nodiscard]] std::size_t most_on_a_node(const std::vector<DeviceVerdict>& devices, Cause least) const {
        std::size_t most = 0;
        for (const auto& node : facts_.nodes) {
            const auto counts = [&](const DeviceVerdict& device) {
                return device.cause >= least && reaches(node, device.row->device);
            };
            most = std::max<std::size_t>(most, std::count_if(devices.begin(), devices.end(), counts));
        }
        return most;
    }

    [[nodiscard]] std::pair<Cause, std::string> conclude(const Wish& wish,
                                                         const std::vector<DeviceVerdict>& devices) const {
        const auto any = [&](Cause cause) {
            return std::any_of(devices.begin(), devices.end(),
                               [&](const auto& device) { return device.cause == cause; });
        };
        const std::size_t count =
            wish.wants_all() ? std::max<std::size_t>(1, most_on_a_node(devices, Cause::taint)) : wish.count();
        const auto enough = [&](Cause least) { return most_on_a_node(devices, least) >= count; };
        if (any(Cause::selector_error))
            return {Cause::selector_error, "A selector fails for a device, which ends the scheduler's search."};
        if (enough(Cause::fits)) return {Cause::fits, "Free devices fit it."};
        if (any(Cause::unknown)) return {Cause::unknown, "The cluster could not evaluate a selector."};
        if (enough(Cause::held))
            return {Cause::held, any(Cause::fits)
                                     ? fmt::format("It needs {}, and too few are free.", devices_text(count))
                                     : "No device is free."};
        if (enough(Cause::taint))
            return {Cause::taint, "A device that fits has a taint, which the request does not tolerate."};
        if (enough(Cause::other_node))
            return {Cause::other_node, "The devices that fit are on another node than the pod may run on."};
        if (const auto most = most_on_a_node(devices, Cause::other_node); most > 0)
            return {Cause::too_few,
                    fmt::format("There are too few devices: it needs {} on one node, and no node has more than {}.",
                                count, most)};
        const auto too_small = [](const DeviceVerdict& device) {
            return device.cause != Cause::selector || asks_for_more(device.message);
        };
        if (any(Cause::selector))
            return {Cause::selector, std::all_of(devices.begin(), devices.end(), too_small)
                                         ? "No device is large enough."
                                         : "Its selector is false for every device."};
        if (any(Cause::unhealthy))
            return {Cause::unhealthy, fmt::format("No healthy device is of the class {}.", wish.device_class())};
        return {Cause::other_class, devices.empty()
                                        ? "No driver offers any device."
                                        : fmt::format("No device is of the class {}.", wish.device_class())};
    }

    [[nodiscard]] Verdict examine_wish(const std::string& claim, const Wish& wish) const {
        Verdict verdict{claim, wish.name};
        const Json& device_class = called(facts_.classes, wish.device_class());
        if (device_class.is_null()) {
            Strings names;
            for (const auto& known : facts_.classes) names.push_back(text_at(known, "/metadata/name"));
            return {claim, wish.name, Cause::unknown_class,
                    fmt::format("There is no DeviceClass {}. The cluster has {}.", wish.device_class(),
                                names.empty() ? "none" : join(names, ", "))};
        }
        for (const auto& row : facts_.rows) verdict.devices.push_back(judge(row, wish, device_class));
        std::tie(verdict.cause, verdict.message) = conclude(wish, verdict.devices);
        return verdict;
    }

    void examine_requests(const Json& claim) {
        const std::string name = text_at(claim, "/metadata/name");
        std::vector<Need> needs;
        for (const auto& request : dig(claim, "/spec/devices/requests")) {
            const auto wishes = wishes_of(request);
            for (const auto& wish : wishes) {
                const Verdict& verdict = verdicts_.emplace_back(examine_wish(name, wish));
                if (wishes.size() > 1 || verdict.cause != Cause::fits || dig(wish.details, "/adminAccess") == true)
                    continue;
                Need& need = needs.emplace_back(Need{wish.name, wish.count()});
                for (const auto& device : verdict.devices) {
                    if (device.cause == Cause::fits) need.rows.push_back(device.row);
                }
            }
        }
        for (const auto& constraint : dig(claim, "/spec/devices/constraints"))
            examine_constraint(name, constraint, needs);
        needs_.insert(needs_.end(), needs.begin(), needs.end());
    }

    /// Each need alone and all together have enough. Whether they can also be matched in pairs is the scheduler's to
    /// say.
    [[nodiscard]] bool is_met_on_a_node(const std::vector<Need>& needs, const Filter& allowed,
                                        const std::function<std::string(const DeviceRow&)>& distinct_by = {}) const {
        return std::any_of(nodes_.begin(), nodes_.end(), [&](const Json* node) {
            std::set<std::string> all;
            std::size_t wanted = 0;
            for (const auto& need : needs) {
                std::set<std::string> own;
                for (const DeviceRow* row : need.rows) {
                    if (!reaches(*node, row->device) || !allowed(*row)) continue;
                    const DeviceId& id = row->device.id;
                    const std::string share =
                        dig(row->device.details, "/allowMultipleAllocations") == true ? std::to_string(wanted) : "";
                    own.insert(distinct_by ? distinct_by(*row) : join({id.driver, id.pool, id.name, share}, " "));
                }
                if (own.size() < need.count) return false;
                wanted += need.count;
                all.merge(own);
            }
            return all.size() >= wanted;
        });
    }

    void examine_constraint(const std::string& claim, const Json& constraint, std::vector<Need> needs) {
        const Strings requests = constraint.value("requests", Strings());
        std::erase_if(needs, [&](const Need& need) { return !requests.empty() && !includes(requests, need.request); });
        if (needs.empty() || !is_met_on_a_node(needs, [](const DeviceRow&) { return true; })) return;
        const bool matching = constraint.contains("matchAttribute");
        const std::string attribute = text_at(constraint, matching ? "/matchAttribute" : "/distinctAttribute");
        const auto value_of = [&](const DeviceRow& row) {
            const std::string own_domain = row.device.id.driver + "/";
            const Json& given = dig(row.device.attributes, pointer_to("", attribute));
            const Json& value = given.is_null() && attribute.starts_with(own_domain)
                                    ? dig(row.device.attributes, pointer_to("", attribute.substr(own_domain.size())))
                                    : given;
            return value.empty() ? "" : value.front().dump();
        };
        Verdict verdict{claim, "", Cause::constraint,
                        fmt::format("A constraint cannot be met: too few free devices have {} {}.",
                                    matching ? "the same" : "a different", attribute)};
        std::set<const DeviceRow*> rows;
        for (const auto& need : needs) rows.insert(need.rows.begin(), need.rows.end());
        for (const DeviceRow* row : rows) {
            const std::string value = value_of(*row);
            const auto allowed = [&](const DeviceRow& other) {
                return matching ? value_of(other) == value : !value_of(other).empty();
            };
            if (!value.empty() &&
                (matching ? is_met_on_a_node(needs, allowed) : is_met_on_a_node(needs, allowed, value_of)))
                return;
            verdict.devices.push_back({row, Cause::constraint, value.empty() ? "lacks it" : "has " + value});
        }
        verdicts_.push_back(std::move(verdict));
    }

    void examine_events() {
        const Json* newest = nullptr;
        for (const auto& event : facts_.events) {
            const bool is_newer = newest == nullptr || dig(event, "/lastTimestamp") >= dig(*newest, "/lastTimestamp");
            if (text_at(event, "/reason") == "FailedPrepareDynamicResources" && is_newer) newest = &event;
        }
        if (newest != nullptr && !has_condition(facts_.pod, "PodReadyToStartContainers"))
            verdicts_.push_back(
                {"", "", Cause::prepare, "The driver has not prepared its devices: " + text_at(*newest, "/message")});
    }

    const PendingFacts& facts_;
    const Judgements& judgements_;
    std::vector<const Json*> nodes_;  // on which the pod may run
    std::vector<Need> needs_;
    std::vector<Verdict> verdicts_;
};

}  // namespace

Strings selectors_to_judge(const PendingFacts& facts) {
    std::set<std::string> unique;
    for (const auto& entry : dig(facts.pod, "/spec/resourceClaims")) {
        const Json& claim = claim_of(facts, entry);
        for (const auto& request :
             dig(claim, "/status/allocation").is_null() ? dig(claim, "/spec/devices/requests") : Json()) {
            for (const auto& wish : wishes_of(request)) {
                for (const auto& list :
                     {own_selectors(wish), selectors_of(dig(called(facts.classes, wish.device_class()), "/spec"))})
                    unique.insert(list.begin(), list.end());
            }
        }
    }
    return {unique.begin(), unique.end()};
}

std::vector<Verdict> pending_verdicts(const PendingFacts& facts, const Judgements& judgements) {
    return Examination(facts, judgements).run();
}

}  // namespace kci
