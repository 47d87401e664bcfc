#include "fleet/clusterinstance/networks.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <arpa/inet.h>

#include "base/text.hpp"

namespace drover::fleet::site {
namespace {

struct Address {
  bool is_v6 = false;
  std::array<unsigned char, 16> bytes{};

  bool bit(size_t index) const { return (bytes.at(index / 8) >> (7 - index % 8) & 1) != 0; }
};

struct Network {
  Address start;
  size_t prefix = 0;

  bool holds(const Address& address) const {
    for (size_t index = 0; index < prefix; ++index) {
      if (address.bit(index) != start.bit(index)) return false;
    }
    return address.is_v6 == start.is_v6;
  }
};

std::optional<Address> parse_address(std::string_view text) {
  Address address{.is_v6 = contains(text, ":")};
  if (inet_pton(address.is_v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.bytes.data()) != 1) return {};
  return address;
}

std::optional<Network> parse_network(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const std::optional<Address> start = parts.size() == 2 ? parse_address(parts[0]) : std::nullopt;
  if (!start) return {};
  Network network{*start};
  const auto [end, problem] = std::from_chars(parts[1].begin(), parts[1].end(), network.prefix);
  if (problem != std::errc() || end != parts[1].end() || network.prefix > (start->is_v6 ? 128U : 32U)) return {};
  return network;
}

class NetworkChecker {
 public:
  explicit NetworkChecker(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  void run(const Value& spec) {
    for (const std::string_view key : {"machineNetwork", "clusterNetwork", "serviceNetwork"}) {
      for (const Value& entry : spec[key].items()) read_network(entry["cidr"], key == "machineNetwork");
    }
    for (const std::string_view key : {"apiVIPs", "ingressVIPs"}) {
      if (spec[key].size() > 2) {
        diagnostics_.push_back(error_at(spec.position_of(key), "{} takes one address of each IP version", key));
      }
      for (const Value& text : spec[key].items()) {
        const std::optional<Address> address = read_address(text);
        if (address && !machine_.empty() && !is_inside(*address)) report_outside(text);
      }
    }
    for (const Value& node : spec["nodes"].items()) {
      for (const bool is_v6 : {false, true}) check_node(node["nodeNetwork"]["config"]["interfaces"], is_v6);
    }
  }

 private:
  void read_network(const Value& text, bool is_machine) {
    const std::optional<Network> network = parse_network(text.text());
    if (!network) {
      diagnostics_.push_back(error_at(text.position(), "\"{}\" is not a network such as 192.0.2.0/24", text.text()));
    } else if (is_machine) {
      machine_.push_back(*network);
      described_ += (described_.empty() ? "" : ", ") + text.string();
    }
  }

  std::optional<Address> read_address(const Value& text) {
    const std::optional<Address> address = parse_address(text.text());
    if (!address) diagnostics_.push_back(error_at(text.position(), "\"{}\" is not an IP address", text.text()));
    return address;
  }

  bool is_inside(const Address& address) const {
    return std::ranges::any_of(machine_, [&](const Network& network) { return network.holds(address); });
  }

  void report_outside(const Value& text) {
    diagnostics_.push_back(error_at(text.position(), "{} is outside the machine network {}", text.text(), described_));
  }

  /// A node may have other networks too, so one address inside is enough, and so is one that it has yet to lease.
  void check_node(const Value& interfaces, bool is_v6) {
    bool is_joined = std::ranges::none_of(machine_, [&](const Network& one) { return one.start.is_v6 == is_v6; });
    const Value* first = nullptr;
    for (const Value& interface : interfaces.items()) {
      const Value& settings = interface[is_v6 ? "ipv6" : "ipv4"];
      if (settings["enabled"] == false) continue;
      is_joined = is_joined || settings["dhcp"].boolean() || settings["autoconf"].boolean();
      for (const Value& entry : settings["address"].items()) {
        const std::optional<Address> address = read_address(entry["ip"]);
        is_joined = is_joined || !address || is_inside(*address);
        if (first == nullptr) first = &entry["ip"];
      }
    }
    if (!is_joined && first != nullptr) report_outside(*first);
  }

  Diagnostics& diagnostics_;
  std::vector<Network> machine_;
  std::string described_;
};

}  // namespace

void check_networks(const Value& spec, Diagnostics& diagnostics) {
  NetworkChecker(diagnostics).run(spec);
}

}  // namespace drover::fleet::site
