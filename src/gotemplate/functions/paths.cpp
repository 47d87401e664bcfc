// Paths and URLs as text, by the rules of Go's path and net/url.
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

Datum base(Run& /*run*/, Arguments in) {
  return Datum::view(last_element(in[0].text()));
}

Datum directory(Run& run, Arguments in) {
  return run.string(clean_path(in[0].text().substr(0, in[0].text().rfind('/') + 1)));
}

Datum clean(Run& run, Arguments in) {
  return run.string(clean_path(in[0].text()));
}

Datum extension(Run& /*run*/, Arguments in) {
  const size_t mark = in[0].text().find_last_of("./");
  return Datum::view(mark != std::string_view::npos && in[0].text()[mark] == '.' ? in[0].text().substr(mark) : "");
}

Datum is_absolute(Run& /*run*/, Arguments in) {
  return in[0].text().starts_with('/');
}

std::string escape(std::string_view text, std::string_view allowed) {
  std::string out;
  for (const char& c : text) {
    const bool plain =
        is_ascii_letter(c) || is_ascii_digit(c) || contains("-_.~", {&c, 1}) || contains(allowed, {&c, 1});
    out += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

std::string normalize_userinfo(std::string_view userinfo) {
  const size_t colon = userinfo.find(':');
  const auto part = [](std::string_view text) { return escape(unescape_percents(text), "$&+,;="); };
  return colon == std::string_view::npos ? part(userinfo)
                                         : part(userinfo.substr(0, colon)) + ":" + part(userinfo.substr(colon + 1));
}

Datum parse_url(Run& run, Arguments in) {
  static const RE2 shape(
      R"((?s)(?:([a-zA-Z][a-zA-Z0-9+.-]*):)?([^?#\x00-\x1f\x7f]*)(?:\?([^#\x00-\x1f\x7f]*))?(?:#(.*))?)");
  static const RE2 authority(
      R"(//(?:([\w.:~!$&'()*+,;=%@-]*)@)?((?:\[([^\]/]*)\]|([^/@ \\^`{|}\[]*?))(?::\d*)?)(/.*)?)");
  std::string scheme, rest, query, fragment, userinfo, host, address, name, opaque;
  bool valid = RE2::FullMatch(in[0].text(), shape, &scheme, &rest, &query, &fragment);
  if (!rest.starts_with('/')) {
    if (!scheme.empty()) opaque = std::exchange(rest, "");
    valid = valid && !contains(rest.substr(0, rest.find('/')), ":");
  } else if (rest.starts_with("//") && (!scheme.empty() || !rest.starts_with("///"))) {
    valid = RE2::FullMatch(std::string(rest), authority, &userinfo, &host, &address, &name, &rest) &&
            (!contains(name, ":") || host.size() > name.size());
  }
  if (!valid) throw Error({}, "unable to parse url");
  return run.keep(Value::map({{"scheme", to_lower(scheme)},
                              {"host", unescape_percents(host)},
                              {"hostname", unescape_percents(address + name)},
                              {"path", unescape_percents(rest)},
                              {"query", query},
                              {"opaque", opaque},
                              {"fragment", unescape_percents(fragment)},
                              {"userinfo", normalize_userinfo(userinfo)}}));
}

Datum join_url(Run& run, Arguments in) {
  const auto part = [&](std::string_view key) {
    const Datum* found = in[0].dict().find(key);
    if (found != nullptr && !found->is_string())
      throw Error({}, "{} must be a string, not {}", key, found->type_name());
    return std::string(found == nullptr ? "" : found->text());
  };
  std::string url = part("scheme").empty() ? "" : part("scheme") + ":";
  if (part("opaque").empty()) {
    const std::string userinfo = part("userinfo").empty() ? "" : normalize_userinfo(part("userinfo")) + "@";
    const std::string host = escape(part("host"), "!$&'()*+,;=:[]<>\"");
    const std::string path = escape(part("path"), "$&+,/:;=@");
    if (!host.empty() || !userinfo.empty() || (!url.empty() && !path.empty())) url += "//" + userinfo + host;
    if (!path.empty() && path[0] != '/' && !host.empty()) url += '/';
    if (url.empty() && contains(path.substr(0, path.find('/')), ":")) url = "./";
    url += path;
  }
  url += part("opaque");
  if (!part("query").empty()) url += "?" + part("query");
  if (!part("fragment").empty()) url += "#" + escape(part("fragment"), "$&+,/:;=?@!()*");
  return run.string(url);
}

constexpr Function table[] = {
    {"base", "s", base},           {"osBase", "s", base},        {"dir", "s", directory},
    {"osDir", "s", directory},     {"clean", "s", clean},        {"osClean", "s", clean},
    {"ext", "s", extension},       {"osExt", "s", extension},    {"isAbs", "s", is_absolute},
    {"osIsAbs", "s", is_absolute}, {"urlParse", "s", parse_url}, {"urlJoin", "m", join_url},
};

}  // namespace

std::span<const Function> path_functions() {
  return table;
}

std::string unescape_percents(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      out += text[i];
      continue;
    }
    const auto byte = parse_integer("0" + std::string(text.substr(i + 1, 2)), 16);
    if (!byte || i + 2 >= text.size()) throw Error({}, "invalid URL escape");
    out += static_cast<char>(*byte);
    i += 2;
  }
  return out;
}

std::string escape_query(std::string_view text) {
  return replace_all(escape(text, " "), " ", "+");
}

std::string clean_path(std::string_view path) {
  const bool rooted = path.starts_with('/');
  std::vector<std::string_view> steps;
  for (const std::string_view step : split(path, '/')) {
    if (step == ".." && !steps.empty() && steps.back() != "..") {
      steps.pop_back();
    } else if (!step.empty() && step != "." && (step != ".." || !rooted)) {
      steps.push_back(step);
    }
  }
  return steps.empty() && !rooted ? "." : fmt::format("{}{}", rooted ? "/" : "", fmt::join(steps, "/"));
}

std::string_view last_element(std::string_view path) {
  if (path.empty()) return ".";
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return path.empty() ? "/" : path.substr(path.rfind('/') + 1);
}

}  // namespace drover::gotemplate
