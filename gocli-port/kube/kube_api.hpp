#pragma once

#include <optional>

#include "base/http.hpp"
#include "base/json.hpp"
#include "contract/names.hpp"
#include "system/waiting.hpp"

namespace kci {

/// The way to an API server. It serves one thread at a time.
class ApiTransport {
  public:
    virtual ~ApiTransport() = default;
    virtual HttpResponse send(const HttpRequest& request, const Tick& tick) = 0;

    std::map<std::string, Json> discovered;  // what the server serves, by group and version
};

/// The API server gave no answer at all.
struct SilentApi : TransportError {
    using TransportError::TransportError;
};

/// The API server knows no such kind.
struct NotServed : Error {
    using Error::Error;
};

/// The Kubernetes API. Answers that mean "later" (429, 5xx, a write conflict) are retried for a while and then
/// become a `TransportError`.
class KubeApi {
  public:
    static constexpr const char* own_manager = "kci";

    KubeApi(std::shared_ptr<ApiTransport> transport, const Deadline& deadline);

    /// The body, or nothing for 404.
    std::optional<std::string> get_text(const std::string& path);
    /// The object, or null for 404.
    Json get(const std::string& path);
    /// The items of all pages; none where the resource is not served.
    Json list(const std::string& path);
    Json create(const std::string& path, const Json& object);
    void merge_patch(const std::string& path, const Json& patch);
    /// Succeeds if the object is already gone.
    void remove(const std::string& path);

    /// Server-side apply of each object in a list. Objects without a namespace go to `default`.
    void apply(const Json& objects, const std::string& manager = own_manager);
    /// Undoes what a manager has applied. The object goes too, unless others have fields in it and it can stand on
    /// those.
    void withdraw(const Json& reference, const std::string& manager);
    /// Whether the object exists, and applying it would change nothing.
    bool is_applied(const Json& object);
    std::string path_of(const Json& object);
    /// Whether a health endpoint answers 200, at the first try.
    bool healthy(const std::string& path);

  private:
    HttpResponse send(const HttpRequest& request, bool may_be_absent);
    HttpResponse send_apply(const Json& object, const std::string& query);

    std::shared_ptr<ApiTransport> transport_;
    Tick tick_;
};

/// The URL of a resource.k8s.io collection, such as "resourceslices".
inline std::string dra_path(DraVersion version, const std::string& collection) {
    return "/apis/resource.k8s.io/" + name_of(version) + "/" + collection;
}

/// Whether `status.conditions` holds `type` as True.
bool has_condition(const Json& object, const std::string& type);

}  // namespace kci
