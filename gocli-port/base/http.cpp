#include "base/http.hpp"

#include <curl/curl.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "base/text.hpp"

namespace kci {

/// Uses curl's multi interface, the only one that can sleep without polling and still be interrupted.
class CurlSession {
  public:
    CurlSession() {
        [[maybe_unused]] static const auto initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
        multi_.reset(curl_multi_init());
        easy_.reset(curl_easy_init());
        if (!multi_ || !easy_) fail("cannot start libcurl");
    }

    template <typename Value>
    void set(CURLoption option, Value value) {
        curl_easy_setopt(easy_.get(), option, value);
    }

    void set_pem(CURLoption option, std::string pem) {
        curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
        if (!pem.empty()) set(option, &blob);
    }

    void set_list(CURLoption option, const std::vector<std::string>& items) {
        auto& list = lists_.emplace_back(nullptr, curl_slist_free_all);
        for (const auto& item : items) list.reset(curl_slist_append(list.release(), item.c_str()));
        set(option, list.get());
    }

    /// Options last for one transfer, and the connection for longer.
    HttpResponse perform(const std::string& url, const TransferHooks& hooks) {
        Transfer transfer{*this, hooks};
        std::array<char, CURL_ERROR_SIZE> problem{};
        set(CURLOPT_URL, url.c_str());
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_ERRORBUFFER, problem.data());
        set(CURLOPT_WRITEFUNCTION, &Transfer::on_data);
        set(CURLOPT_WRITEDATA, &transfer);

        curl_multi_add_handle(multi_.get(), easy_.get());
        const CURLcode result = run(transfer);
        HttpResponse response{info<long>(CURLINFO_RESPONSE_CODE), std::move(transfer.body),
                              std::chrono::seconds(info<curl_off_t>(CURLINFO_RETRY_AFTER))};
        curl_multi_remove_handle(multi_.get(), easy_.get());
        curl_easy_reset(easy_.get());
        lists_.clear();

        if (transfer.failure) std::rethrow_exception(transfer.failure);
        if (result == CURLE_OK) return response;
        const auto text = fmt::format("{}: {}", url, problem[0] != 0 ? problem.data() : curl_easy_strerror(result));
        const std::vector passing{CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT, CURLE_GOT_NOTHING, CURLE_SEND_ERROR,
                                  CURLE_RECV_ERROR,   CURLE_SSL_CONNECT_ERROR,  CURLE_HTTP2,       CURLE_HTTP2_STREAM};
        if (includes(passing, result)) throw PassingFailure(text);
        throw TransportError(text);
    }

    template <typename Value>
    Value info(CURLINFO what) const {
        Value value = 0;
        curl_easy_getinfo(easy_.get(), what, &value);
        return value;
    }

  private:
    /// Carries exceptions from the hooks across libcurl's C frames.
    struct Transfer {
        CurlSession& session;
        const TransferHooks& hooks;
        std::string body;
        std::exception_ptr failure;

        bool attempt(const std::function<void()>& work) noexcept {
            try {
                work();
            } catch (...) {
                failure = std::current_exception();
            }
            return !failure;
        }
        void receive(std::string_view data) {
            if (hooks.sink && session.info<long>(CURLINFO_RESPONSE_CODE) < 300) return hooks.sink(data);
            // The page of an error is only for a message, and may have no end.
            if (hooks.sink && body.size() > MiB)
                fail<TransportError>("the server sends an endless page with HTTP status {}",
                                     session.info<long>(CURLINFO_RESPONSE_CODE));
            body += data;
        }
        static std::size_t on_data(char* data, std::size_t, std::size_t size, Transfer* self) {
            return self->attempt([&] { self->receive({data, size}); }) ? size : 0;
        }
    };

    CURLcode run(Transfer& transfer) {
        const TransferHooks& hooks = transfer.hooks;
        const std::stop_callback on_stop(hooks.stop, [this] { curl_multi_wakeup(multi_.get()); });
        const int longest_sleep_ms = hooks.tick ? 100 : 60'000;
        for (int running = 1; !hooks.stop.stop_requested() && (!hooks.tick || transfer.attempt(hooks.tick));) {
            if (curl_multi_perform(multi_.get(), &running) != CURLM_OK || running == 0) break;
            curl_multi_poll(multi_.get(), nullptr, 0, longest_sleep_ms, nullptr);
        }
        int queued = 0;
        const CURLMsg* done = curl_multi_info_read(multi_.get(), &queued);
        return done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    }

    std::vector<std::unique_ptr<curl_slist, void (*)(curl_slist*)>> lists_;
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, curl_multi_cleanup};
    std::unique_ptr<CURL, void (*)(CURL*)> easy_{nullptr, curl_easy_cleanup};
};

namespace {

std::string url_host(const std::string& host) { return host.find(':') == std::string::npos ? host : "[" + host + "]"; }

}  // namespace

HttpsConnection::HttpsConnection(std::string address, int port, TlsIdentity identity, std::string user_agent)
    : address_(std::move(address)),
      port_(port),
      identity_(std::move(identity)),
      user_agent_(std::move(user_agent)),
      curl_(new CurlSession, [](CurlSession* session) { delete session; }) {}

HttpResponse HttpsConnection::exchange(const HttpRequest& request, const TransferHooks& hooks) {
    CurlSession& curl = *curl_;
    curl.set_list(CURLOPT_CONNECT_TO, {"::" + url_host(address_) + ":"});
    curl.set(CURLOPT_PROXY, "");
    curl.set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    // On loopback no packet is lost, so a slow handshake means a slow server, which a new one would only slow further.
    if (address_ != "127.0.0.1") curl.set(CURLOPT_CONNECTTIMEOUT, 15L);
    curl.set(CURLOPT_TIMEOUT, static_cast<long>(request.timeout.count()));
    // A restored node may hold a watch whose other end has forgotten it.
    curl.set(CURLOPT_TCP_KEEPALIVE, 1L);
    curl.set(CURLOPT_TCP_KEEPIDLE, 10L);
    curl.set(CURLOPT_TCP_KEEPINTVL, 5L);
    curl.set(CURLOPT_USERAGENT, user_agent_.c_str());
    curl.set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    curl.set_pem(CURLOPT_CAINFO_BLOB, identity_.authority);
    curl.set_pem(CURLOPT_SSLCERT_BLOB, identity_.certificate);
    curl.set_pem(CURLOPT_SSLKEY_BLOB, identity_.key.reveal());
    curl.set(CURLOPT_CUSTOMREQUEST, request.method.c_str());

    std::vector<std::string> headers{"Expect:"};
    if (!request.bearer_token.empty()) headers.push_back("Authorization: Bearer " + request.bearer_token);
    if (!request.content_type.empty()) {
        headers.push_back("Content-Type: " + request.content_type);
        curl.set(CURLOPT_POSTFIELDS, request.body.c_str());
    }
    curl.set_list(CURLOPT_HTTPHEADER, headers);
    return curl.perform(fmt::format("https://{}:{}{}", url_host(identity_.server_name), port_, request.path), hooks);
}

void fetch_url(const std::string& url, std::uint64_t offset, const FileSink& sink) {
    CurlSession curl;
    curl.set(CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(CURLOPT_CONNECTTIMEOUT, 30L);
    curl.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(CURLOPT_LOW_SPEED_TIME, 60L);
    // The curl program reads these, and its library does not. The last one wins.
    for (const auto& [variable, option] : {std::pair{"SSL_CERT_DIR", CURLOPT_CAPATH},
                                           {"SSL_CERT_FILE", CURLOPT_CAINFO},
                                           {"CURL_CA_BUNDLE", CURLOPT_CAINFO}}) {
        if (const char* path = std::getenv(variable); path != nullptr && *path != 0) curl.set(option, path);
    }
    if (offset > 0) curl.set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());

    std::uint64_t received = 0;
    const auto pass_on = [&](std::string_view data) {
        const std::uint64_t start = curl.info<long>(CURLINFO_RESPONSE_CODE) == 206 ? offset : 0;
        const auto length = curl.info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
        sink(data, start + received, length < 0 ? 0 : start + length);
        received += data.size();
    };
    const HttpResponse response = curl.perform(url, {.tick = until_interrupted, .sink = pass_on});
    const long status = response.status;
    if (status < 300 || (status == 416 && offset > 0)) return;  // 416: nothing follows the offset
    PassingFailure failure(fmt::format("{}: HTTP status {}", url, status));
    if (status != 408 && status != 429 && status < 500) throw TransportError(failure.what());
    failure.retry_after = response.retry_after;
    throw failure;
}

std::string url_encode(std::string_view text) {
    const std::unique_ptr<char, void (*)(void*)> encoded(
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
    return encoded.get();
}

}  // namespace kci
