#include "guest/pki.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "base/digest.hpp"
#include "base/error.hpp"

namespace kci {
namespace {

template <typename Object, typename Result>
auto owned(Object* object, Result (*release)(Object*), std::string_view what) {
    if (object == nullptr) fail("cannot read {}", what);
    return std::unique_ptr<Object, Result (*)(Object*)>(object, release);
}

auto reader(const std::string& pem) {
    return owned(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free, "a PEM text");
}

auto read_certificate(const std::string& pem) {
    return owned(PEM_read_bio_X509(reader(pem).get(), nullptr, nullptr, nullptr), X509_free,
                 "the cluster's certificate");
}

auto read_key(const std::string& pem) {
    return owned(PEM_read_bio_PrivateKey(reader(pem).get(), nullptr, nullptr, nullptr), EVP_PKEY_free,
                 "a private key of the cluster");
}

/// With a new serial number, as PEM.
std::string sign_again(X509* issued, const std::string& authority_key) {
    const auto output = owned(BIO_new(BIO_s_mem()), BIO_free, "a buffer");
    if (ASN1_INTEGER_set_uint64(X509_get_serialNumber(issued), std::stoull(random_hex(15), nullptr, 16)) != 1 ||
        X509_sign(issued, read_key(authority_key).get(), EVP_sha256()) == 0 ||
        PEM_write_bio_X509(output.get(), issued) != 1) {
        fail("cannot sign a certificate with the cluster's CA");
    }
    char* data = nullptr;
    const long size = BIO_get_mem_data(output.get(), &data);
    return {data, static_cast<std::size_t>(size)};
}

}  // namespace

std::string reissue_with_name(const std::string& certificate, const std::string& dns_name,
                              const std::string& authority_key) {
    const auto issued = read_certificate(certificate);
    const auto names =
        owned(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(issued.get(), NID_subject_alt_name, nullptr, nullptr)),
              GENERAL_NAMES_free, "the certificate's names");
    const std::string family = dns_name.substr(0, dns_name.find('-') + 1);
    for (int index = sk_GENERAL_NAME_num(names.get()) - 1; index >= 0; --index) {
        const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), index);
        if (name->type != GEN_DNS) continue;
        const std::string_view text(reinterpret_cast<const char*>(name->d.dNSName->data), name->d.dNSName->length);
        if (text.size() == dns_name.size() && text.starts_with(family))
            GENERAL_NAME_free(sk_GENERAL_NAME_delete(names.get(), index));
    }
    sk_GENERAL_NAME_push(names.get(), a2i_GENERAL_NAME(nullptr, nullptr, nullptr, GEN_DNS, dns_name.c_str(), 0));
    if (X509_add1_ext_i2d(issued.get(), NID_subject_alt_name, names.get(), 0, X509V3_ADD_REPLACE) != 1)
        fail("cannot add {} to a certificate", dns_name);
    return sign_again(issued.get(), authority_key);
}

std::string reissue_for_a_year(const std::string& certificate, const std::string& authority_key) {
    const auto issued = read_certificate(certificate);
    constexpr long hour = 3600;
    // The start moves too, or a kubelet would find most of the lifetime spent and rotate at once.
    if (X509_gmtime_adj(X509_getm_notBefore(issued.get()), -hour) == nullptr ||
        X509_gmtime_adj(X509_getm_notAfter(issued.get()), hour * 24 * 365) == nullptr)
        fail("cannot change a certificate's dates");
    return sign_again(issued.get(), authority_key);
}

std::int64_t certificate_expiry(const std::string& certificate) {
    std::tm time{};
    ASN1_TIME_to_tm(X509_get0_notAfter(read_certificate(certificate).get()), &time);
    return ::timegm(&time);
}

}  // namespace kci
