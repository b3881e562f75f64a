#include "base/digest.hpp"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kci {
namespace {

std::string to_hex(const unsigned char* bytes, std::size_t count) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += fmt::format("{:02x}", bytes[i]);
    return text;
}

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) fail("OpenSSL offers no SHA-256");
}

void Sha256::add(std::string_view data) { EVP_DigestUpdate(context_.get(), data.data(), data.size()); }

std::string Sha256::hex() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    EVP_DigestFinal_ex(context_.get(), digest.data(), &size);
    return to_hex(digest.data(), size);
}

std::string sha256(std::string_view data) {
    Sha256 digest;
    digest.add(data);
    return digest.hex();
}

std::string sha256_of_file(const fs::path& path) {
    const Fd file = open_file(path, O_RDONLY);
    Sha256 digest;
    std::string buffer(MiB, '\0');
    while (const auto got = read_some(file.get(), buffer.data(), buffer.size(), path)) {
        throw_if_interrupted();
        digest.add({buffer.data(), got});
    }
    return digest.hex();
}

std::string random_hex(std::size_t digits) {
    std::string bytes(digits / 2 + 1, '\0');
    if (RAND_bytes(bytes_of(bytes), static_cast<int>(bytes.size())) != 1) fail("the host has no source of randomness");
    return to_hex(bytes_of(bytes), bytes.size()).substr(0, digits);
}

std::string base64_encode(std::string_view data) {
    std::string text(data.size() / 3 * 4 + 5, '\0');
    text.resize(EVP_EncodeBlock(bytes_of(text), bytes_of(data), static_cast<int>(data.size())));
    return text;
}

std::string base64_decode(std::string_view text) {
    std::string data(text.size() + 3, '\0');
    const int size = EVP_DecodeBlock(bytes_of(data), bytes_of(text), static_cast<int>(text.size()));
    if (size < 0) fail("not base64: {}", printable(text.substr(0, 20)));
    data.resize(size - (text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0));
    return data;
}

}  // namespace kci
