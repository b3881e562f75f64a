#include "base/url.hpp"

#include <curl/curl.h>

#include <memory>

#include "base/text.hpp"

namespace kci {

Url Url::of(const std::string& text) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return {};
    const auto part = [&](CURLUPart which, unsigned flags = 0) {
        char* value = nullptr;
        curl_url_get(parsed.get(), which, &value, flags);
        const std::unique_ptr<char, void (*)(void*)> owner(value, curl_free);
        return std::string(value != nullptr ? value : "");
    };
    const std::size_t start = text.find("://") + 3, at = text.substr(0, text.find('/', start)).rfind('@');
    return {part(CURLUPART_SCHEME),
            part(CURLUPART_HOST),
            static_cast<int>(to_integer(part(CURLUPART_PORT, CURLU_DEFAULT_PORT)).value_or(0)),
            Secret(part(CURLUPART_USER, CURLU_URLDECODE)),
            Secret(part(CURLUPART_PASSWORD, CURLU_URLDECODE)),
            at == text.npos ? text : text.substr(0, start) + text.substr(at + 1),
            Secret(text)};
}

std::string Url::with_host(const std::string& other) const {
    std::string text = typed.reveal();
    const std::size_t start = scheme.size() + 3 + (text.size() - without_login.size());
    const std::size_t end = text[start] == '[' ? text.find(']', start) + 1 : text.find_first_of(":/", start);
    return text.replace(start, std::min(end, text.size()) - start, other);
}

}  // namespace kci
