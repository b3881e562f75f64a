#include "sharing/nfs.hpp"

#include "sharing/nfs_files.hpp"

namespace kci {
namespace {

std::uint32_t status_of(int error) {
    static const std::map<int, std::uint32_t> others{
        {ENAMETOOLONG, 63}, {ENOTEMPTY, 66}, {EDQUOT, 69}, {ESTALE, 70}, {EOPNOTSUPP, 10004}};
    static const std::vector same{EPERM,  ENOENT, EACCES, EEXIST, EXDEV, ENOTDIR,
                                  EISDIR, EINVAL, EFBIG,  ENOSPC, EROFS, EMLINK};
    return others.contains(error) ? others.at(error) : error >= nfs_denied || includes(same, error) ? error : EIO;
}

const std::map<std::uint32_t, void (NfsFiles::*)()> file_operations{
    {3, &NfsFiles::access},          {4, &NfsFiles::close},          {5, &NfsFiles::commit},
    {6, &NfsFiles::create},          {9, &NfsFiles::get_attributes}, {10, &NfsFiles::get_handle},
    {11, &NfsFiles::link},           {12, &NfsFiles::lock},          {13, &NfsFiles::test_lock},
    {14, &NfsFiles::unlock},         {15, &NfsFiles::lookup},        {16, &NfsFiles::lookup_parent},
    {18, &NfsFiles::open},           {21, &NfsFiles::reduce_open},   {22, &NfsFiles::put_handle},
    {24, &NfsFiles::put_root},       {25, &NfsFiles::read},          {26, &NfsFiles::list},
    {27, &NfsFiles::read_link},      {28, &NfsFiles::remove},        {29, &NfsFiles::rename},
    {31, &NfsFiles::restore_handle}, {32, &NfsFiles::save_handle},   {34, &NfsFiles::set_attributes},
    {38, &NfsFiles::write}};

enum Operation : std::uint8_t {
    security_of_name = 33,
    bind_connection = 41,
    exchange_id,
    create_session,
    destroy_session,
    free_state,
    security_of_file = 52,
    sequence,
    test_states = 55,
    destroy_client = 57,
    reclaim_complete,
};

/// One request. A client has one session, whose id is the client's number and eight zeros.
class Compound {
  public:
    Compound(XdrReader request, const NfsExports& exports, NfsClients& clients)
        : in_(request), exports_(exports), clients_(clients) {}

    std::string answer() {
        const std::string_view tag = in_.bytes();
        const std::uint32_t minor_version = in_.word(), count = in_.word();
        std::uint32_t status = minor_version == 1 || minor_version == 2 ? 0 : nfs_other_minor_version, done = 0;
        XdrWriter results;
        for (; done < count && status == 0; ++done) {
            const std::uint32_t operation = in_.word();
            try {
                if (results.message.size() > longest_nfs_message) throw FileError{nfs_reply_too_long};
                files_ ? in_session(operation) : outside_session(operation);
            } catch (const FileError& error) {
                status = status_of(error.number);
            }
            if (is_repeated_) return slot_->reply;
            results.word(operation).word(status).message += std::exchange(out_.message, "");
        }
        std::string reply = XdrWriter().word(status).bytes(tag).word(done).message + results.message;
        if (slot_ != nullptr && reply.size() <= longest_kept_reply) slot_->reply = reply;
        return reply;
    }

  private:
    static constexpr std::size_t longest_kept_reply = 8 * KiB;

    void outside_session(std::uint32_t operation) {
        constexpr std::uint32_t only_to_the_server = 1;
        switch (operation) {
            case sequence:
                return enter_session();
            case exchange_id:
                return welcome();
            case create_session:
                return open_session();
            case destroy_client:
                return clients_.remove(in_.wide());
            case destroy_session:
                read_session();
                return;
            case bind_connection:
                read_session();
                out_.wide(number_).wide(0).word(only_to_the_server).flag(false);
                return;
            default:
                throw FileError{nfs_no_session};
        }
    }

    void in_session(std::uint32_t operation) {
        constexpr std::uint32_t auth_unix = 1;
        if (file_operations.contains(operation)) return std::invoke(file_operations.at(operation), *files_);
        switch (operation) {
            case security_of_name:
                in_.bytes();
                out_.word(1).word(auth_unix);
                return;
            case security_of_file:
                in_.word();
                out_.word(1).word(auth_unix);
                return;
            case reclaim_complete:
                in_.word();
                return;
            case free_state:
                return client_->free_locks(StateId::read(in_));
            case test_states:
                return test_each_state();
            default:
                throw FileError{EOPNOTSUPP};
        }
    }

    void read_session() {
        number_ = in_.wide();
        in_.wide();
        client_ = &clients_.hear(number_, nfs_bad_session);
    }

    void welcome() {
        constexpr std::uint32_t first_sequence = 1, without_pnfs = 0x10000, unprotected = 0;
        const std::uint64_t boot = in_.wide();
        out_.wide(clients_.welcome(in_.bytes(), boot)).word(first_sequence).word(without_pnfs).word(unprotected);
        // The server's owner and scope. With others than before, a restored guest would give up its locks.
        out_.wide(0).bytes("kci").bytes("kci").word(0);
    }

    void open_session() {
        const std::uint64_t number = in_.wide();
        clients_.hear(number, nfs_stale_client).slots = {};
        out_.wide(number).wide(0).word(in_.word()).word(0);
        in_.word();  // the flags, of which we grant none
        for (int direction = 0; direction < 2; ++direction) {
            // The padding, the longest request, reply and kept reply, the operations in a request, and the slots.
            for (const std::size_t most :
                 {std::size_t{0}, std::size_t{longest_nfs_message}, std::size_t{longest_nfs_message},
                  longest_kept_reply, std::size_t{UINT32_MAX}, std::size_t{NfsClient::most_slots}})
                out_.word(std::min<std::size_t>(in_.word(), most));
            if (in_.word() != 0) in_.word();  // for RDMA
            out_.word(0);
        }
    }

    void enter_session() {
        read_session();
        const std::uint32_t serial = in_.word(), slot = in_.word();
        in_.word();  // its highest slot
        const bool wants_it_kept = in_.word() != 0;
        if (slot >= NfsClient::most_slots) throw FileError{nfs_bad_slot};
        NfsClient::Slot& last = client_->slots.at(slot);
        is_repeated_ = last.sequence == serial && !last.reply.empty();
        if (!is_repeated_) last = {serial};
        if (wants_it_kept || is_repeated_) slot_ = &last;
        out_.wide(number_).wide(0).word(serial).word(slot);
        out_.word(NfsClient::most_slots - 1).word(NfsClient::most_slots - 1).word(0);
        files_.emplace(exports_, *client_, in_, out_);
    }

    void test_each_state() {
        std::uint32_t count = in_.word();
        for (out_.word(count); count > 0; --count) out_.word(client_->has(StateId::read(in_)) ? 0 : nfs_bad_state);
    }

    XdrReader in_;
    XdrWriter out_;
    const NfsExports& exports_;
    NfsClients& clients_;
    std::uint64_t number_ = 0;
    NfsClient* client_ = nullptr;
    NfsClient::Slot* slot_ = nullptr;
    bool is_repeated_ = false;
    std::optional<NfsFiles> files_;
};

}  // namespace

std::string answer_nfs(XdrReader request, const NfsExports& exports, NfsClients& clients) {
    return Compound(request, exports, clients).answer();
}

}  // namespace kci
