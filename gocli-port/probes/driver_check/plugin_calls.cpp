#include "probes/driver_check/plugin_calls.hpp"

#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/digest.hpp"

namespace kci {
namespace {

// Without generated code, so that kci need not load gRPC at every start.
constexpr std::size_t frame_header = 5;

std::string field(unsigned number, const std::string& content) {
    std::string bytes;
    protozero::pbf_writer(bytes).add_string(number, content);
    return bytes;
}

Strings fields_numbered(unsigned number, std::string_view message) {
    Strings found;
    for (protozero::pbf_reader reader(message.data(), message.size());
         reader.next(number, protozero::pbf_wire_type::length_delimited);)
        found.push_back(reader.get_string());
    return found;
}

std::string first_field(unsigned number, std::string_view message) {
    return join(fields_numbered(number, message), "");
}

/// Prints gRPC's status, its message and the answer in base64, from the first service that is implemented.
const std::string call_script =
    R"sh(folder=$(mktemp -d) && trap 'rm -r "$folder"' EXIT && cd "$folder" && cat >question || exit
for socket in /var/lib/kubelet/plugins/"$1"/*; do
    for service in k8s.io.kubelet.pkg.apis.dra.v1{,beta1}.DRAPlugin v1alpha3.Node; do
        : >answer
        [[ -S $socket ]] && curl --silent --max-time 45 --noproxy '*' --http2-prior-knowledge --unix-socket "$socket" --data-binary @question \
            -H 'content-type: application/grpc' -H 'te: trailers' -o answer -D headers "http://localhost/$service/$2" || break
        grep -q '^grpc-status: 12' headers || { grep '^grpc-\(status\|message\):' headers; echo "answer $(base64 -w0 answer)"; exit; }
    done
done)sh";

/// The claim's entry in the answer, or the call's own error.
std::optional<PluginAnswer> call(const Trial& trial, const std::string& method, const Json& claim,
                                 const std::function<PluginAnswer(const std::string&)>& decode) {
    const std::string uid = text_at(claim, "/metadata/uid");
    const std::string message = field(1, field(1, text_at(claim, "/metadata/namespace")) + field(2, uid) +
                                             field(3, text_at(claim, "/metadata/name")));
    const std::string header{0, 0, 0, static_cast<char>(message.size() >> 8U), static_cast<char>(message.size())};
    Strings lines = split(
        trial.guest()
            .try_run(script_command(call_script, {trial.subject.driver, method}), {.input_text = header + message})
            .out,
        '\n');
    if (lines.empty()) return std::nullopt;
    const std::string answer = base64_decode(trim(lines.back().substr(std::strlen("answer"))));
    lines.pop_back();
    if (answer.size() < frame_header) return PluginAnswer{"the call itself failed: " + join(lines, ", ")};
    for (const auto& entry : fields_numbered(1, std::string_view(answer).substr(frame_header))) {
        if (first_field(1, entry) == uid) return decode(first_field(2, entry));
    }
    return PluginAnswer{"the answer has no entry for the claim"};
}

}  // namespace

std::optional<PluginAnswer> call_prepare(const Trial& trial, const Json& claim) {
    return call(trial, "NodePrepareResources", claim, [](const std::string& outcome) {
        PluginAnswer answer{first_field(2, outcome)};
        for (const auto& device : fields_numbered(1, outcome))
            answer.devices.push_back(first_field(2, device) + "/" + first_field(3, device));
        std::sort(answer.devices.begin(), answer.devices.end());
        return answer;
    });
}

std::optional<PluginAnswer> call_unprepare(const Trial& trial, const Json& claim) {
    return call(trial, "NodeUnprepareResources", claim,
                [](const std::string& outcome) { return PluginAnswer{first_field(1, outcome)}; });
}

}  // namespace kci
