#include "render/inputs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "source/permitted_tree.hpp"
#include "value/json.hpp"

namespace drover::render {

void refuse_local_repository(std::string_view url) {
  if (source::Url::parse(trim(url)).is_local())
    throw Error({}, "a repository may not name {}, which is a path of this machine", source::without_credentials(url));
}

source::Snapshot Context::open(source::Address address) const {
  const std::string shown = source::without_credentials(address.url);
  if (repositories == nullptr) throw Error({}, "{} cannot be fetched here", shown);
  // Charts and files come over HTTP only, and there a URL without a scheme names a registry.
  if (address.chart.empty() && !address.is_file && !is_local) refuse_local_repository(address.url);
  if (request.permits_repository && !request.permits_repository(address.url)) {
    throw Error({}, "the project does not allow the repository {}", shown);
  }
  address.project = request.application["spec"]["project"].text();
  source::Snapshot snapshot = repositories->open(address, url);
  if (request.readings)
    request.readings->add({.address = address, .named_in = url, .snapshot = snapshot, .paths = {""}});
  if (address.chart.empty() && !address.is_file)
    snapshot.tree = source::with_permitted_submodules(snapshot.tree, address.url, request.permits_repository);
  return snapshot;
}

void Context::note(const source::Footprint& footprint) const {
  if (request.readings) request.readings->note(*tree, footprint);
}

std::string Context::url_named(const std::string& name) const {
  const std::optional<std::string> found = repositories == nullptr ? std::nullopt : repositories->url_named(name);
  if (!found) throw Error({}, "no repository Secret has the name \"{}\"", name);
  return *found;
}

Value Context::lookup(const LookupQuery& query) const {
  Value found = request.lookup ? request.lookup(query) : Value();
  return found.is_null() ? Value::map() : found;
}

bool Inputs::hold_in(const Context& context) const try {
  const auto holds = [&](const Files& files) {
    const source::FileTreePtr tree = files.address ? context.open(*files.address).tree : context.tree;
    const auto last = files.last_held_in.lock();
    if (last->lock() != tree && !files.footprint.holds_in(*tree)) return false;
    *last = tree;
    return true;
  };
  return (!expiry_ || context.request.now < *expiry_) && std::ranges::all_of(files_, holds) &&
         std::ranges::all_of(named_urls_,
                             [&](const auto& seen) { return context.url_named(seen.first) == seen.second; }) &&
         std::ranges::all_of(packages_,
                             [&](const auto& seen) { return context.open(seen.first).content == seen.second; }) &&
         std::ranges::all_of(lookups_,
                             [&](const auto& seen) { return digest_of(context.lookup(seen.first)) == seen.second; });
} catch (const std::exception&) {
  // The stage runs again, and meets the failure where it can say which line asked.
  return false;
}

size_t Inputs::bytes() const {
  size_t total = 0;
  for (const Files& files : files_) total += files.footprint.bytes();
  return total;
}

Recorder::Recorder(const Context& context) : context_(context) {
  readers_.push_back({.tree = context.tree});
}

source::TreeReader& Recorder::open(const source::Address& address) {
  const auto known = std::ranges::find_if(readers_, [&](const Reader& reader) { return reader.address == address; });
  if (known != readers_.end()) return known->reader;
  readers_.push_back({.address = address, .tree = context_.open(address).tree});
  return readers_.back().reader;
}

source::FileTreePtr Recorder::open_package(const source::Address& address) {
  source::Snapshot snapshot = context_.open(address);
  inputs_.packages_.emplace(address, snapshot.content);
  return std::move(snapshot.tree);
}

void Recorder::include_packages(const Inputs& inner) {
  inputs_.packages_.insert(inner.packages_.begin(), inner.packages_.end());
  inputs_.named_urls_.insert(inner.named_urls_.begin(), inner.named_urls_.end());
}

Value Recorder::lookup(const LookupQuery& query) {
  narrow(Sharing::SameApplication);
  Value found = context_.lookup(query);
  inputs_.lookups_.emplace(query, digest_of(found));
  return found;
}

Inputs Recorder::finish() && {
  for (Reader& reader : readers_) {
    Inputs::Files& files = inputs_.files_.emplace_back();
    files.address = std::move(reader.address);
    files.footprint = std::move(reader.reader.footprint());
    *files.last_held_in.lock() = reader.tree;
  }
  return std::move(inputs_);
}

}  // namespace drover::render
