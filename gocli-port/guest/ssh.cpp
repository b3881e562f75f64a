#include "guest/ssh.hpp"

#include <libssh/callbacks.h>
#include <libssh/libssh.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>
#include <thread>

#include "base/error.hpp"

namespace kci {
namespace {

using Key = std::unique_ptr<ssh_key_struct, void (*)(ssh_key)>;

/// A guest that has been reset closes no connection. It only refuses the next packet, so one must be sent.
constexpr auto probe_interval = 10s;

Key import_key(const Secret& private_text) {
    ssh_key key = nullptr;
    if (ssh_pki_import_privkey_base64(private_text.reveal().c_str(), nullptr, nullptr, nullptr, &key) != SSH_OK) {
        fail("the cluster's SSH key is damaged");
    }
    return {key, ssh_key_free};
}

std::string take(char* text) {
    const std::unique_ptr<char, void (*)(char*)> owner(text, ssh_string_free_char);
    if (!owner) fail("cannot export an SSH key");
    return owner.get();
}

std::string public_line(const Key& key) {
    char* text = nullptr;
    ssh_pki_export_pubkey_base64(key.get(), &text);
    return "ssh-ed25519 " + take(text) + "\n";
}

/// Sleeps until there is something to do, and tells whether `also_readable` is.
bool await_traffic(ssh_session session, int also_readable = -1) {
    const bool unsent = (ssh_get_poll_flags(session) & SSH_WRITE_PENDING) != 0;
    std::array<pollfd, 2> watched{
        {{.fd = ssh_get_fd(session), .events = static_cast<short>(POLLIN | (unsent ? POLLOUT : 0))},
         {.fd = also_readable, .events = POLLIN}}};
    ::poll(watched.data(), watched.size(), 50);
    if (watched[0].revents != 0) {
        // Reading a channel stops handling packets at its end of file, and the exit status may come after that.
        const std::unique_ptr<ssh_event_struct, void (*)(ssh_event)> event(ssh_event_new(), ssh_event_free);
        ssh_event_add_session(event.get(), session);
        ssh_event_dopoll(event.get(), 0);
        ssh_event_remove_session(event.get(), session);
    }
    return watched[1].revents != 0;
}

winsize terminal_size() {
    winsize size{.ws_row = 24, .ws_col = 80};
    ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return size;
}

/// A channel that remembers how its command ended.
class Channel {
  public:
    explicit Channel(ssh_session session) : handle_(ssh_channel_new(session), ssh_channel_free) {
        if (!handle_) fail<TransportError>("the SSH connection is closed");
        ssh_callbacks_init(&callbacks_);
        callbacks_.userdata = this;
        callbacks_.channel_exit_status_function = [](ssh_session, ssh_channel, int code, void* self) {
            static_cast<Channel*>(self)->status = code;
        };
        callbacks_.channel_exit_signal_function = [](ssh_session, ssh_channel, const char*, int, const char*,
                                                     const char*, void* self) {
            static_cast<Channel*>(self)->status = 255;  // as OpenSSH does
        };
        ssh_set_channel_callbacks(get(), &callbacks_);
    }
    Channel(const Channel&) = delete;
    ~Channel() { ssh_remove_channel_callbacks(get(), &callbacks_); }
    [[nodiscard]] ssh_channel get() const { return handle_.get(); }

    /// Hands over what has arrived on one stream, and tells whether there was any.
    [[nodiscard]] bool drain(int is_stderr, const std::function<void(std::string_view)>& sink) const {
        std::array<char, 64 * KiB> buffer;
        const int got = ssh_channel_read_nonblocking(get(), buffer.data(), buffer.size(), is_stderr);
        if (got > 0) sink({buffer.data(), static_cast<std::size_t>(got)});
        return got > 0;
    }

    std::optional<int> status;

  private:
    ssh_channel_callbacks_struct callbacks_{};
    std::unique_ptr<ssh_channel_struct, void (*)(ssh_channel)> handle_;
};

}  // namespace

SshKey generate_ssh_key() {
    ssh_key generated = nullptr;
    if (ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &generated) != SSH_OK) fail("cannot generate an SSH key");
    const Key key(generated, ssh_key_free);
    char* text = nullptr;
    ssh_pki_export_privkey_base64(key.get(), nullptr, nullptr, nullptr, &text);
    return {Secret(take(text)), public_line(key)};
}

SshKey read_ssh_key(const fs::path& private_file) {
    const Secret text(read_file(private_file));
    return {text, public_line(import_key(text))};
}

Ssh::Ssh(const SshTarget& target, const Tick& tick) : name_(target.name), session_(ssh_new(), ssh_free) {
    ssh_session session = session_.get();
    const bool no = false;
    const int yes = 1;
    ssh_options_set(session, SSH_OPTIONS_HOST, "127.0.0.1");
    ssh_options_set(session, SSH_OPTIONS_PORT, &target.port);
    ssh_options_set(session, SSH_OPTIONS_USER, target.user.c_str());
    ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &no);
    ssh_options_set(session, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
    ssh_options_set(session, SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
    ssh_options_set(session, SSH_OPTIONS_HOSTKEYS, "ssh-ed25519");
    ssh_options_set(session, SSH_OPTIONS_KEY_EXCHANGE, "curve25519-sha256");
    ssh_options_set(session, SSH_OPTIONS_NODELAY, &yes);
    ssh_set_blocking(session, 0);
    finish(
        "connect", [&] { return ssh_connect(session); }, tick);

    ssh_key presented = nullptr;
    if (ssh_get_server_publickey(session, &presented) != SSH_OK) fail_transport("read the host key");
    if (public_line(Key(presented, ssh_key_free)) != target.host_key) {
        fail("port {} presents another SSH host key than that of {}. Run `kci stop` and `kci start`.", target.port,
             name_);
    }
    const Key client = import_key(target.client.private_text);
    finish(
        "log in",
        [&] {
            const int result = ssh_userauth_publickey(session, nullptr, client.get());
            if (result == SSH_AUTH_DENIED) fail<Rebuff>("SSH to {}: cannot log in: the key is refused", name_);
            return result == SSH_AUTH_AGAIN ? SSH_AGAIN : result == SSH_AUTH_SUCCESS ? SSH_OK : SSH_ERROR;
        },
        tick);
}

void Ssh::fail_transport(std::string_view action) const {
    fail<TransportError>("SSH to {}: cannot {}: {}", name_, action, ssh_get_error(session_.get()));
}

void Ssh::finish(std::string_view action, const std::function<int()>& call, const Tick& tick) const {
    for (int result = call(); result != SSH_OK; result = call()) {
        if (result != SSH_AGAIN) fail_transport(action);
        tick();
        await_traffic(session_.get());
    }
}

bool Ssh::connected() const {
    return ssh_is_connected(session_.get()) != 0 &&
           (ssh_get_status(session_.get()) & (SSH_CLOSED | SSH_CLOSED_ERROR)) == 0;
}

int Ssh::stream(const std::string& command, const Streams& streams, const Tick& tick) {
    Channel channel(session_.get());
    finish(
        "open a channel", [&] { return ssh_channel_open_session(channel.get()); }, tick);
    winsize size = terminal_size();
    if (streams.terminal) {
        const char* kind = std::getenv("TERM");
        finish(
            "get a terminal",
            [&] {
                return ssh_channel_request_pty_size(channel.get(), kind != nullptr ? kind : "vt100", size.ws_col,
                                                    size.ws_row);
            },
            tick);
    }
    finish(
        "start a command",
        [&] {
            return command.empty() ? ssh_channel_request_shell(channel.get())
                                   : ssh_channel_request_exec(channel.get(), command.c_str());
        },
        tick);

    std::array<char, 32 * KiB> buffer;
    std::string_view unsent = streams.input_text;
    int input = streams.input;
    bool input_closed = false, more_to_come = streams.more_input != nullptr;
    Deadline next_probe(probe_interval);
    while (true) {
        bool busy = channel.drain(0, streams.out);
        busy = channel.drain(1, streams.err) || busy;
        if (channel.status && ssh_channel_is_eof(channel.get()) != 0) return *channel.status;
        if (!busy && (!connected() || (!channel.status && ssh_channel_is_closed(channel.get()) != 0)))
            fail_transport("finish a command");

        // Writing no more than the window keeps us reading, or a command that echoes its input would deadlock.
        const auto room = std::min<std::size_t>({unsent.size(), ssh_channel_window_size(channel.get()), buffer.size()});
        if (room > 0) {
            const int sent = ssh_channel_write(channel.get(), unsent.data(), static_cast<std::uint32_t>(room));
            unsent.remove_prefix(sent >= 0 ? static_cast<std::size_t>(sent) : unsent.size());
            if (sent < 0) {  // the command has stopped reading
                input = -1;
                more_to_come = false;
            }
            busy = busy || sent > 0;
        }
        if (unsent.empty() && more_to_come) busy = more_to_come = !(unsent = streams.more_input()).empty();
        if (unsent.empty() && input < 0 && !std::exchange(input_closed, true)) ssh_channel_send_eof(channel.get());
        if (const winsize now = streams.terminal ? terminal_size() : size; std::memcmp(&now, &size, sizeof size) != 0) {
            size = now;
            ssh_channel_change_pty_size(channel.get(), size.ws_col, size.ws_row);
        }
        if (next_probe.expired()) {
            ssh_send_ignore(session_.get(), "");
            next_probe = Deadline(probe_interval);
        }

        tick();
        if (!busy && await_traffic(session_.get(), unsent.empty() ? input : -1)) {
            const ssize_t got = ::read(input, buffer.data(), buffer.size());
            if (got > 0) unsent = {buffer.data(), static_cast<std::size_t>(got)};
            if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) input = -1;
        }
    }
}

int SshShell::exchange(const std::string& command, const Streams& streams, const Tick& tick) {
    if (!kept_ || !kept_->connected()) kept_ = std::make_shared<Ssh>(target_(), tick);
    const std::shared_ptr<Ssh> connection = kept_;  // a tick may replace `kept_`
    try {
        return connection->stream(command, streams, tick);
    } catch (const TransportError&) {
        kept_.reset();
        std::this_thread::sleep_for(200ms);
        tick();  // a VM that has just died is the better explanation
        throw;
    }
}

}  // namespace kci
