#include "source/download.hpp"
#include "source/remote.hpp"

namespace drover::source {
namespace {

class SingleFile final : public FileTree {
 public:
  SingleFile(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}

  FileKind kind(const std::string& path) const override { return path.empty() ? FileKind::File : FileKind::Missing; }
  std::string content(const std::string& /*path*/) const override { return text_; }
  std::vector<FolderEntry> list(const std::string& /*path*/) const override { return {}; }
  std::string display_name(const std::string& /*path*/) const override { return name_; }

 private:
  std::string name_;
  std::string text_;
};

class FileRemote final : public Remote {
 public:
  explicit FileRemote(RemoteSetup setup) : setup_(std::move(setup)) {}

  Resolved resolve(const Address& /*address*/) override {
    // A repository's token often opens its host's whole API, so no URL that a manifest names may borrow it.
    Access access = Credentials().access_for(setup_.url, "");
    access.transport.authority = setup_.access_for(setup_.url).transport.authority;
    std::string text = body_of(http_get(setup_.url, access, {}), setup_.url);
    const std::string digest = content_digest(text);
    return {digest, digest,
            [file = std::make_shared<SingleFile>(display_url(setup_.url), std::move(text))] { return file; }};
  }

  void forget() override {}

 private:
  RemoteSetup setup_;
};

}  // namespace

std::unique_ptr<Remote> file_remote(RemoteSetup setup) {
  return std::make_unique<FileRemote>(std::move(setup));
}

}  // namespace drover::source
