#include "kubelet/dra_calls.hpp"

#include "base/files.hpp"
#include "core/cdi.hpp"
#include "core/files.hpp"
#include "core/log.hpp"
#include "kube/resource_claim.hpp"
#include "kubelet/named_resources.hpp"

namespace kci::driver {
namespace {

/// Runs `action` on each claim and its outcome, and turns what it throws into that outcome's error.
template <typename Outcomes, typename Action>
Outcomes for_each_claim(const std::string& call, const wire::ClaimBatch& batch, Action action) {
    Outcomes outcomes;
    for (const auto& reference : batch.claims()) {
        auto& outcome = (*outcomes.mutable_by_uid())[reference.uid()];
        try {
            action(reference, outcome);
        } catch (const std::exception& error) {
            log("cannot {} claim {}/{}: {}", call, reference.claim_namespace(), reference.name(), error.what());
            outcome.set_error(error.what());
        }
    }
    return outcomes;
}

}  // namespace

wire::PrepareOutcomes DraCalls::prepare(const wire::ClaimBatch& batch, const GivenUp& given_up) {
    return for_each_claim<wire::PrepareOutcomes>("prepare", batch, [&](const auto& reference, auto& outcome) {
        Ledger::Attempt attempt(ledger_, reference.uid(), given_up);
        node_.lab.suffer_fault("prepare", stop_, given_up);
        if (node_.lab.has(Defect::prepares_once) && ledger_.find(reference.uid()))
            fail("injected defect: it is prepared already");
        if (node_.lab.has(Defect::stale_lock)) {
            const auto lock = node_.config.paths.checkpoint().parent_path() / "prepare.lock";
            if (!fs::create_directory(lock)) fail("injected defect: {} is taken", lock.string());
            rest(stop_, 5s);
            fs::remove(lock);
        }
        if (node_.lab.has(Defect::needs_clean_exit)) update_file(unclean_mark(node_), "yes", Durability::on_disk);
        if (node_.lab.has(Defect::pins_version)) {
            const auto pin = node_.config.paths.checkpoint().parent_path() / "kubernetes-version";
            const std::string version = text_at(api_.get("/version", stop_), "/gitVersion");
            if (!fs::exists(pin)) update_file(pin, version);
            if (read_file(pin) != version) fail("injected defect: the state is of another Kubernetes");
        }
        // A kubelet adds each answer to those before it, and from 1.34 puts all the CDI names in the pod's status.
        // The API server refuses a status with a repeated one, so that the pod never shows as running.
        const bool renamed = node_.config.api_version == DraVersion::v1 && !node_.lab.has(Defect::repeats_names);
        const Claim claim = ledger_.prepare(attempt, resolve(reference), renamed);
        for (const auto& claimed : claim.devices) {
            if (driver_of(node_.profiles, claimed.name) == driver_) outcome.add_devices(encode(claim, claimed));
        }
    });
}

wire::UnprepareOutcomes DraCalls::unprepare(const wire::ClaimBatch& batch, const GivenUp& given_up) {
    return for_each_claim<wire::UnprepareOutcomes>("unprepare", batch, [&](const auto& reference, auto&) {
        node_.lab.suffer_fault("unprepare", stop_, given_up);
        ledger_.unprepare(reference.uid());
    });
}

Claim DraCalls::resolve(const wire::ClaimReference& reference) {
    if (node_.config.api_version == DraVersion::v1alpha2) return read_named_allocation(reference, node_.profiles);
    Json object;
    try {
        object = fetch_claim(reference);
    } catch (const ApiError&) {
        // A claim that is prepared already need not wait for the apiserver.
        if (auto prepared = ledger_.find(reference.uid())) return *prepared;
        throw;
    }
    if (text_at(object, "/metadata/uid") != reference.uid()) {
        throw std::runtime_error("the claim was replaced by another of the same name");
    }
    return read_claim(object, node_.config.node_name, node_.profiles);
}

Json DraCalls::fetch_claim(const wire::ClaimReference& reference) {
    const std::string path = claim_path(node_.config.api_version, reference.claim_namespace(), reference.name());
    try {
        return api_.get(path, stop_);
    } catch (const ApiError& error) {
        if (error.status != 0 && error.status != 429 && error.status < 500) throw;
        // Worth one more try, since the kubelet's own retry is over a minute away.
        rest(stop_, std::min<Clock::duration>(error.retry_after, 5s));
        return api_.get(path, stop_);
    }
}

std::string DraCalls::encode(const Claim& claim, const ClaimedDevice& claimed) const {
    if (node_.config.api_version == DraVersion::v1alpha2) return cdi_name(claim, claimed.name);
    wire::PreparedDevice device;
    if (!claimed.request.empty()) device.add_requests(claimed.request);
    device.set_pool(node_.config.node_name);
    device.set_name(claimed.name);
    device.add_cdi_names(cdi_name(claim, claimed.id()));
    return device.SerializeAsString();
}

}  // namespace kci::driver
