#include "base/problems.hpp"

namespace kci {
namespace {

struct Several : UsageError {
    explicit Several(Strings all)
        : UsageError(fmt::format("there are {} problems:\n- {}", all.size(), join(all, "\n- "))),
          each(std::move(all)) {}
    Strings each;
};

}  // namespace

bool Problems::check(const std::function<void()>& step) {
    Strings refusals;
    try {
        step();
        return true;
    } catch (const Noted&) {
        skipped_ = true;
    } catch (const Several& several) {
        refusals = several.each;
    } catch (const UsageError& error) {
        refusals = {error.what()};
    }
    for (auto& refusal : refusals) {
        if (!includes(found_, refusal)) found_.push_back(std::move(refusal));
    }
    return false;
}

void Problems::require_none() const {
    if (found_.size() > 1) throw Several(found_);
    if (!found_.empty()) throw UsageError(found_.front());
    if (skipped_) throw Noted();
}

}  // namespace kci
