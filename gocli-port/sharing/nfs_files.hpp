#pragma once

#include "sharing/nfs_attributes.hpp"
#include "sharing/nfs_clients.hpp"

namespace kci {

/// The operations on files within one request. Each reads its arguments, and writes what follows its status.
/// The root is the cluster's NFS export, or else empty. In it, a mount's id leads to that mount without being listed.
class NfsFiles {
  public:
    NfsFiles(const NfsExports& exports, NfsClient& client, XdrReader& in, XdrWriter& out)
        : exports_(exports), client_(client), in_(in), out_(out) {}

    void put_root();
    void put_handle();
    void get_handle() { out_.bytes(handle()); }
    void save_handle() { saved_ = handle(); }
    void restore_handle() { go_to(saved_); }
    void lookup();
    void lookup_parent() { enter(shared().folder.find(file(), "..")); }

    void access();
    void get_attributes();
    void set_attributes();
    void read_link();
    void list();

    void create();
    void link();
    void rename();
    void remove();

    void open();
    void reduce_open();
    void close();
    void read();
    void write();
    void commit();

    void lock();
    void test_lock();
    void unlock();

  private:
    void go_to(std::string handle);
    void enter(SharedFile found);
    [[nodiscard]] const std::string& handle() const;
    [[nodiscard]] NfsExport& shared() const;
    SharedFile& file(bool is_open = false);
    /// It must lie in the same mount as the current file.
    [[nodiscard]] SharedFile saved_file() const;
    void require_writable() const;
    std::string read_name() { return SharedFolder::entry_name(std::string(in_.bytes())); }
    NfsClient::Holder read_holder();
    /// Goes from the folder to the named file, and makes that if the client wants it. True if it was made.
    bool enter_for_opening(const std::string& name, bool may_make, bool must_make, XdrWriter& change);
    Fd open_for_locks();
    /// False if another holds a lock in the way, which it then describes.
    bool is_free(const Fd& opened, struct flock range);

    const NfsExports& exports_;
    NfsClient& client_;
    XdrReader& in_;
    XdrWriter& out_;
    std::string current_, saved_;
    std::optional<SharedFile> file_;  // of `current_`, once it has been reached
};

}  // namespace kci
