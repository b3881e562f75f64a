#include "probes/selector_judge.hpp"

#include "base/digest.hpp"
#include "documents/embedded.hpp"
#include "inspect/device_cel.hpp"

namespace kci {
namespace {

const std::string denial = "kci-says-no";

class Policy {
  public:
    Policy(const Cluster& cluster, const Strings& selectors, const Strings& devices) : cluster_(cluster) {
        Json variables = Json::array(), validations = Json::array();
        Strings names;
        for (const auto& device : devices) {
            const std::string name = fmt::format("d{}", names.size());
            variables.push_back({{"name", name}, {"expression", "dyn(" + device + ")"}});
            names.push_back("variables." + name);
        }
        variables.push_back(
            {{"name", "device"}, {"expression", fmt::format("[{}][int(object.data.device)]", join(names, ", "))}});
        // The last is false, and so shows when the policy has come into force.
        Strings rules = selectors;
        rules.emplace_back("false");
        for (const auto& rule : rules) {
            const auto expression = fmt::format("object.data.selector != '{}' || [variables.device].all(device,\n{}\n)",
                                                validations.size(), without_bindings(rule));
            validations.push_back({{"expression", expression}, {"message", denial}});
        }
        objects_ = render_template("manifests/selector-policy.yaml",
                                   {{"name", name_}, {"variables", nullptr}, {"validations", nullptr}});
        objects_[0]["spec"].update({{"variables", variables}, {"validations", validations}});
    }
    Policy(const Policy&) = delete;
    ~Policy() {
        const Uninterruptible finish_first("removing an admission policy");
        KubeApi api = cluster_.allowing(30s).api();
        failure_of([&] {
            for (const auto& object : objects_) api.remove(api.path_of(object));
        });
    }

    void bring_into_force() const {
        cluster_.api().apply(objects_);
        const std::size_t last = objects_[0]["spec"]["validations"].size() - 1;
        cluster_.deadline.until({"an admission policy to come into force"},
                                [&] { return ask(last, 0).is != Judgement::Is::yes; });
    }

    [[nodiscard]] Judgement ask(std::size_t selector, std::size_t device) const {
        const Json question{{"metadata", {{"name", name_}, {"labels", {{"kci.kubevirt.io/question", name_}}}}},
                            {"data", {{"selector", std::to_string(selector)}, {"device", std::to_string(device)}}}};
        const auto refusal = breakage_of(
            [&] { cluster_.api().create("/api/v1/namespaces/kube-system/configmaps?dryRun=All", question); });
        if (!refusal) return {Judgement::Is::yes};
        if (refusal->ends_with(denial)) return {Judgement::Is::no};
        const std::string marker = "resulted in error: ";
        const auto at = refusal->rfind(marker);
        return at == refusal->npos ? Judgement{Judgement::Is::unknown, *refusal}
                                   : Judgement{Judgement::Is::error, refusal->substr(at + marker.size())};
    }

  private:
    LooseEnd loose_end_ = loose_end("removing an admission policy");
    const Cluster& cluster_;
    std::string name_ = "kci-selectors-" + random_hex(8);
    Json objects_;
};

}  // namespace

Judgements judge_selectors(const Cluster& cluster, const Strings& selectors,
                           const std::vector<OfferedDevice>& devices) {
    static std::map<std::pair<std::string, std::string>, Judgement> known;  // by selector and device, as CEL
    Strings literals;
    for (const auto& device : devices) literals.push_back(device_as_cel(device, selectors));
    std::optional<Policy> policy;
    std::optional<std::string> refusal;
    Judgements judgements;
    for (std::size_t selector = 0; selector < selectors.size(); ++selector) {
        for (std::size_t device = 0; device < devices.size(); ++device) {
            const auto [entry, is_new] = known.try_emplace({selectors[selector], literals[device]});
            if (is_new && !policy)
                refusal = breakage_of([&] { policy.emplace(cluster, selectors, literals).bring_into_force(); });
            if (is_new)
                entry->second = refusal ? Judgement{Judgement::Is::unknown, refusal->substr(0, 400)}
                                        : policy->ask(selector, device);
            judgements[{selectors[selector], devices[device].id}] = entry->second;
        }
    }
    return judgements;
}

}  // namespace kci
