#include "inspect/judgement.hpp"

namespace kci {

Strings selectors_of(const Json& holder) {
    Strings expressions;
    for (const auto& selector : dig(holder, "/selectors")) expressions.push_back(text_at(selector, "/cel/expression"));
    return expressions;
}

Judgements judge_nothing(const Strings& selectors, const std::vector<OfferedDevice>& devices) {
    Judgements judgements;
    for (const auto& selector : selectors) {
        for (const auto& device : devices) judgements[{selector, device.id}].message = "it was not asked";
    }
    return judgements;
}

}  // namespace kci
