#include "access/accounts.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "access/policy.hpp"
#include "access/secrets.hpp"
#include "base/text.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::access {
namespace {

constexpr std::string_view revocations_version = "1";

/// Empty if it is damaged.
Value parse_list(std::string_view text) try {
  Value parsed = parse_json(text);
  return parsed.is_list() ? parsed : Value::list();
} catch (const Error&) {
  return Value::list();
}

/// In the spellings that Go takes. Anything else is false.
bool read_flag(const Entry& entry, Diagnostics& diagnostics) {
  const std::string word = to_lower(trim(entry.value.text()));
  if (word == "true" || word == "t" || word == "1") return true;
  if (word != "false" && word != "f" && word != "0") {
    diagnostics.push_back(error_at(entry.value.position(), "{} must be true or false", entry.key.text()));
  }
  return false;
}

void read_account_entry(const Entry& entry, LoginSettings& settings, Diagnostics& diagnostics) {
  const std::vector<std::string_view> parts = split(entry.key.text(), '.');
  if (parts[1].empty() || parts.size() > 3 || (parts.size() == 3 && parts[2] != "enabled")) {
    diagnostics.push_back(
        error_at(entry.key.position(), "{} must be accounts.NAME or accounts.NAME.enabled", entry.key.text()));
    return;
  }
  Account& account = settings.accounts[std::string(parts[1])];
  if (parts.size() == 3) {
    account.enabled = read_flag(entry, diagnostics) && account.enabled;
    return;
  }
  for (const std::string_view written : split(entry.value.text(), ',')) {
    if (const std::string_view capability = trim(written); capability == login_capability) {
      account.may_log_in = true;
    } else if (capability == api_key_capability) {
      account.may_have_tokens = true;
    } else if (!capability.empty()) {
      diagnostics.push_back(
          error_at(entry.value.position(), "{} takes login and apiKey, not \"{}\"", entry.key.text(), capability));
    }
  }
}

void read_entry(const Entry& entry, LoginSettings& settings, Diagnostics& diagnostics) {
  const std::string_view key = entry.key.text();
  const std::string_view text = trim(entry.value.text());
  const auto report = [&](std::string_view problem) {
    diagnostics.push_back(error_at(entry.value.position(), "{} {}", key, problem));
  };
  if (key.starts_with("accounts.")) return read_account_entry(entry, settings, diagnostics);
  if (text.empty()) return;
  if (key == "admin.enabled") {
    Account& admin = settings.accounts[std::string(admin_name)];
    admin.enabled = read_flag(entry, diagnostics) && admin.enabled;
  } else if (key == "users.session.duration") {
    const Duration length = parse_duration(text).value_or(Duration::zero());
    if (length < std::chrono::seconds(1)) return report("must be a time such as 12h");
    settings.session_length = std::chrono::floor<std::chrono::seconds>(length);
  } else if (key == "passwordPattern") {
    settings.password_pattern = text;
    if (!RE2(settings.password_pattern, RE2::Quiet).ok()) report("is not a regular expression");
  } else if (key == "drover.trustedProxies") {
    if (text.size() != 1 || text[0] < '0' || text[0] > '9') return report("must be a number from 0 to 9");
    settings.trusted_proxies = text[0] - '0';
  } else if (key == "url") {
    settings.urls.emplace(settings.urls.begin(), trim(text, "/"));
  } else if (key == "additionalUrls") {
    const auto urls = attempt({}, [&](Diagnostics&) { return parse_yaml(*Source::make("", std::string(text))); }).value;
    if (!urls || !urls->is_list()) return report("must be a list");
    for (const Value& url : urls->items()) settings.urls.emplace_back(trim(url.text(), "/"));
  } else if (key == "users.anonymous.enabled") {
    if (read_flag(entry, diagnostics)) report("is not supported: every request needs a login");
  } else if (key == "dex.config") {
    report("is not supported: run Dex on its own, and name it in oidc.config");
  }
}

std::string user_key(const Jwt& token) {
  return digest_of(Value::list({token.claims()["iss"], token.claims()["sub"]})).hex();
}

}  // namespace

LoginSettings LoginSettings::read(const Value& config, const Value& secret, Diagnostics& diagnostics) {
  LoginSettings settings{.signing_key = secret[signing_key_field].string()};
  settings.accounts[std::string(admin_name)].may_log_in = true;
  for (const Entry& entry : config.entries()) read_entry(entry, settings, diagnostics);
  for (auto& [name, account] : settings.accounts) {
    account.password_hash = trim(secret[account_field(name, "password")].text());
    account.password_changed = parse_time(trim(secret[account_field(name, "passwordMtime")].text()));
    account.tokens = account_tokens(secret, name);
  }
  return settings;
}

std::string account_field(std::string_view account, std::string_view field) {
  return fmt::format("{}{}.{}", account == admin_name ? "" : "accounts.", account, field);
}

void set_password(Value& secret, std::string_view account, std::string_view hash, Time now) {
  secret.set(account_field(account, "password"), hash);
  secret.set(account_field(account, "passwordMtime"), format_time(now));
}

Value account_tokens(const Value& secret, std::string_view account) {
  return parse_list(secret[account_field(account, "tokens")].text());
}

const Value& role_of(const Value& project, std::string_view role) {
  static const Value absent;
  for (const Value& entry : project["spec"]["roles"].items()) {
    if (entry["name"].text() == role) return entry;
  }
  return absent;
}

Value role_tokens(const Value& project, std::string_view role) {
  const Value& entry = role_of(project, role);
  Value records = Value::list();
  if (entry.is_null()) return records;
  for (const Value* list : {&entry["jwtTokens"], &project["status"]["jwtTokensByRole"][role]["items"]}) {
    for (const Value& record : list->items()) {
      if (std::ranges::count(records.items(), record) == 0) records.push_back(record);
    }
  }
  return records;
}

Value with_role_tokens(Value project, std::string_view role, const Value& records) {
  if (!role_of(project, role).is_null()) {
    for (Value& entry : project.edit("spec").edit("roles").edit_items()) {
      if (entry["name"].text() != role) continue;
      records.empty() ? void(entry.erase("jwtTokens")) : entry.set("jwtTokens", records);
    }
  }
  Value& by_role = project.edit("status").edit("jwtTokensByRole");
  records.empty() ? void(by_role.erase(role)) : by_role.set(role, Value::map({{"items", records}}));
  return project;
}

bool is_recorded(const Jwt& token, const Value& records) {
  const Value& claims = token.claims();
  return std::ranges::any_of(records.items(), [&](const Value& record) {
    // The oldest tokens have no id. An id that is used again must not revive the earlier token.
    if (claims["jti"].text().empty()) return claims["iat"].is_number() && claims["iat"] == record["iat"];
    return claims["jti"] == record["id"] && claims["iat"].integer() >= record["iat"].integer();
  });
}

// Each user has a field with a list of {id, iat, exp}. An item with no id stands for all tokens issued until its iat.
bool Revocations::is_readable() const {
  return !fields_.contains("version") || fields_["version"].text() == revocations_version;
}

bool Revocations::has(const Jwt& token) const {
  if (!is_readable()) throw Rejected(fmt::format("a newer drover wrote the Secret {}", revocations_secret));
  const Value* stored = fields_.find(user_key(token));
  if (stored == nullptr) return false;
  const Value id = token.identity().hex();
  const Value records = parse_list(stored->text());
  return std::ranges::any_of(records.items(), [&](const Value& record) {
    return record.contains("id") ? record["id"] == id : token.claims()["iat"].number() < record["iat"].number() + 1;
  });
}

void Revocations::add(const Jwt& token, Time now) {
  if (has(token)) return;
  const std::string user = user_key(token);
  Value earlier = std::exchange(fields_, Value::map({{"version", revocations_version}}));
  earlier.edit(user);
  earlier.erase("version");
  for (const auto& [key, text] : earlier.entries()) {
    Value list = parse_list(text.text());
    std::vector<Value>& records = list.edit_items();
    if (key.text() == user) {
      records.push_back(Value::map({{"exp", to_seconds(token.time("exp").value_or(Time::max()))},
                                    {"iat", to_seconds(token.time("iat").value_or(Time()))},
                                    {"id", token.identity().hex()}}));
    }
    std::erase_if(records, [&](const Value& record) { return record["exp"].integer() < to_seconds(now); });
    std::ranges::stable_sort(records, {}, [](const Value& record) { return record["iat"].integer(); });
    if (records.size() > most_for_user) {
      records[1] = Value::map(
          {{"exp", std::max(records[0]["exp"].integer(), records[1]["exp"].integer())}, {"iat", records[1]["iat"]}});
      records.erase(records.begin());
    }
    if (!records.empty()) fields_.set(key.text(), to_json(list));
  }
}

}  // namespace drover::access
