#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/secret.hpp"

/// Every call here throws `TransportError` when it gets no complete answer.
namespace kci {

/// PEM texts for TLS, and the name that the server must prove.
struct TlsIdentity {
    std::string authority, certificate;
    Secret key;
    std::string server_name;
};

struct HttpRequest {
    std::string method = "GET", path, content_type, body, bearer_token;
    std::chrono::seconds timeout{60};
};

struct HttpResponse {
    long status = 0;
    std::string body;
    std::chrono::seconds retry_after{};
};

using BodySink = std::function<void(std::string_view)>;

/// How a caller follows a transfer. Without a `tick` it sleeps until data comes or a stop is requested.
struct TransferHooks {
    Tick tick;
    std::stop_token stop;
    /// Is given a successful response's body as it arrives, which then is not in the response.
    BodySink sink;
};

class CurlSession;

/// One kept-alive TLS connection to `address`. Proxy variables never apply to it.
class HttpsConnection {
  public:
    HttpsConnection(std::string address, int port, TlsIdentity identity, std::string user_agent);
    HttpResponse exchange(const HttpRequest& request, const TransferHooks& hooks);

  private:
    std::string address_;
    int port_;
    TlsIdentity identity_;
    std::string user_agent_;
    std::unique_ptr<CurlSession, void (*)(CurlSession*)> curl_;
};

class LoopbackHttps {
  public:
    LoopbackHttps(int port, TlsIdentity identity) : connection_("127.0.0.1", port, std::move(identity), "kci") {}
    HttpResponse send(const HttpRequest& request, const Tick& tick) { return connection_.exchange(request, {tick}); }

  private:
    HttpsConnection connection_;
};

/// The server was found, and then was busy or broke off. That often passes.
struct PassingFailure : TransportError {
    using TransportError::TransportError;
    std::chrono::seconds retry_after{};
};

/// Is given each piece of a file with its place. `size` is the whole file's, or 0 if the server does not tell it.
using FileSink = std::function<void(std::string_view data, std::uint64_t offset, std::uint64_t size)>;

/// Gets a public URL, through the user's proxy and certificate authorities. An error status fails too.
/// It asks for what follows `offset`, but some servers send the whole file all the same.
void fetch_url(const std::string& url, std::uint64_t offset, const FileSink& sink);

std::string url_encode(std::string_view text);

}  // namespace kci
