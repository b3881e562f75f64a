#include "kube/kube_api.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {

KubeApi::KubeApi(std::shared_ptr<ApiTransport> transport, const Deadline& deadline)
    : transport_(std::move(transport)), tick_(deadline.tick({"an answer from the API server"})) {}

HttpResponse KubeApi::send(const HttpRequest& request, bool may_be_absent) {
    constexpr int attempts = 6;
    for (int attempt = 1;; ++attempt) {
        HttpResponse response = transport_->send(request, tick_);
        if (response.status < 300 || (response.status == 404 && may_be_absent)) return response;

        const Json status = Json::parse(response.body, nullptr, false);
        const std::string reason = status.is_object() ? text_at(status, "/message") : trim(response.body);
        const auto problem = fmt::format("the API server answered {} to {} {}: {}", response.status, request.method,
                                         request.path, reason);
        // An applied object with an unknown field gets a 500 too.
        const bool server_fault = response.status >= 500 && !contains(reason, "failed to create typed patch object");
        // A server that has just started refuses even its administrator, until it has read the roles.
        const bool starting = response.status == 403 && contains(reason, R"(User "kubernetes-admin" cannot)");
        const bool transient = starting || response.status == 429 || response.status == 410 || server_fault ||
                               (response.status == 409 && text_at(status, "/reason") == "Conflict");
        if (!transient) throw Error(problem);
        if (attempt == attempts || response.status == 410) throw TransportError(problem);
        const auto again = Clock::now() + std::clamp<Duration>(response.retry_after, attempt * 100ms, 10s);
        for (; Clock::now() < again; tick_()) std::this_thread::sleep_for(50ms);
    }
}

std::optional<std::string> KubeApi::get_text(const std::string& path) {
    HttpResponse response = send({.path = path}, true);
    return response.status == 404 ? std::nullopt : std::optional(std::move(response.body));
}

Json KubeApi::get(const std::string& path) {
    const auto body = get_text(path);
    return body ? parse_json(*body, "the answer to " + path) : Json();
}

Json KubeApi::list(const std::string& path) {
    Json items = Json::array();
    std::string next;
    do {
        const Json page = get(fmt::format("{}{}limit=500{}", path, contains(path, "?") ? "&" : "?",
                                          next.empty() ? "" : "&continue=" + url_encode(next)));
        for (const auto& item : dig(page, "/items")) items.push_back(item);
        next = text_at(page, "/metadata/continue");
    } while (!next.empty());
    return items;
}

Json KubeApi::create(const std::string& path, const Json& object) {
    return parse_json(send({"POST", path, "application/json", object.dump()}, false).body, "the answer to " + path);
}

void KubeApi::merge_patch(const std::string& path, const Json& patch) {
    send({"PATCH", path, "application/merge-patch+json", patch.dump()}, false);
}

void KubeApi::remove(const std::string& path) { send({.method = "DELETE", .path = path}, true); }

std::string KubeApi::path_of(const Json& object) {
    const std::string version = text_at(object, "/apiVersion"), kind = text_at(object, "/kind");
    const std::string root = (contains(version, "/") ? "/apis/" : "/api/") + version;
    // A kind from a definition applied a moment ago needs a while to be served.
    for (const auto start = Clock::now(); Clock::now() - start < 30s; tick_()) {
        for (const auto& resource : dig(transport_->discovered[version], "/resources")) {
            const std::string plural = text_at(resource, "/name");
            if (text_at(resource, "/kind") != kind || contains(plural, "/")) continue;
            std::string space = text_at(object, "/metadata/namespace");
            if (space.empty()) space = "default";
            return fmt::format("{}{}/{}/{}", root,
                               dig(resource, "/namespaced") == true ? "/namespaces/" + url_encode(space) : "", plural,
                               url_encode(text_at(object, "/metadata/name")));
        }
        if (Clock::now() - start > 5ms) std::this_thread::sleep_for(250ms);
        transport_->discovered[version] = get(root);
    }
    fail<NotServed>("this cluster does not serve {} in {}", kind, version);
}

HttpResponse KubeApi::send_apply(const Json& object, const std::string& query) {
    return send({"PATCH", path_of(object) + "?force=true&" + query, "application/apply-patch+yaml", object.dump()},
                false);
}

void KubeApi::apply(const Json& objects, const std::string& manager) {
    for (const auto& object : objects) send_apply(object, "fieldManager=" + url_encode(manager));
}

void KubeApi::withdraw(const Json& reference, const std::string& manager) {
    const std::string path = path_of(reference), query = "fieldManager=" + url_encode(manager);
    if (!get_text(path)) return;
    Json rest;
    try {
        rest = parse_json(send_apply(reference, query + "&dryRun=All").body, "the answer to " + path);
    } catch (const TransportError&) {
        throw;
    } catch (const Error&) {
        // It is not valid without those fields.
    }
    const Json& managers = dig(rest, "/metadata/managedFields");
    const bool is_shared = std::any_of(managers.begin(), managers.end(), [&](const Json& entry) {
        return text_at(entry, "/manager") != manager && !entry.contains("subresource");
    });
    if (is_shared) {
        send_apply(reference, query);
    } else {
        remove(path + "?propagationPolicy=Background");  // or a Job would leave its pods
    }
}

bool KubeApi::is_applied(const Json& object) {
    const auto live = get_text(path_of(object));
    return live && *live == send_apply(object, fmt::format("dryRun=All&fieldManager={}", own_manager)).body;
}

bool KubeApi::healthy(const std::string& path) { return transport_->send({.path = path}, tick_).status == 200; }

bool has_condition(const Json& object, const std::string& type) {
    const Json& conditions = dig(object, "/status/conditions");
    return std::any_of(conditions.begin(), conditions.end(), [&](const Json& condition) {
        return text_at(condition, "/type") == type && text_at(condition, "/status") == "True";
    });
}

}  // namespace kci
