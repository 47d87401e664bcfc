#include <algorithm>

#include <fmt/format.h>

#include "gotemplate/functions/tables.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/time.hpp"

namespace drover::gotemplate {
namespace {

constexpr int64_t second = 1'000'000'000;
constexpr std::string_view day_layout = "2006-01-02";

Datum make_time(Run& run, const Moment& moment);

bool is_time(Datum value) {
  return value.type_name() == "time.Time";
}

Moment moment_of(Datum time) {
  if (!is_time(time)) throw Error({}, "wrong type for value; expected time.Time; got {}", time.type_name());
  Dict& parts = time.dict();
  return {parts.get("seconds").integer(), parts.get("nanoseconds").integer(), parts.get("offset").integer(),
          std::string(parts.get("zone").text())};
}

Moment present(Run& run) {
  return {.seconds = run.now().time_since_epoch().count()};
}

/// Sprig takes anything but a time or an integer to mean now, a float64 too.
Moment moment_or_present(Run& run, Datum value) {
  constexpr int64_t farthest = int64_t{1} << 55;
  if (is_time(value)) return moment_of(value);
  return value.is_integer() ? Moment{.seconds = std::clamp(value.integer(), -farthest, farthest)} : present(run);
}

int64_t saturate(__int128 number) {
  return static_cast<int64_t>(std::clamp<__int128>(number, INT64_MIN, INT64_MAX));
}

__int128 nanoseconds_of(const Moment& moment) {
  return __int128{moment.seconds} * second + moment.nanoseconds;
}

int64_t between(const Moment& earlier, const Moment& later) {
  return saturate(nanoseconds_of(later) - nanoseconds_of(earlier));
}

Datum format(Run& run, Datum time, std::string_view layout) {
  run.spend(4 * layout.size());
  return run.string(format_moment(moment_of(time), layout));
}

Datum format_in(Run& run, std::string_view layout, Datum time, std::string_view zone) {
  run.spend(100);
  return format(run, make_time(run, moment_or_present(run, time).in_zone(zone)), layout);
}

Datum part(Run& run, Arguments in, std::string_view layout, Type type = Type::Int) {
  return Datum::integer(*parse_integer(format(run, in[0], layout).text(), 10), type);
}

template <int64_t Unit>
Datum since_epoch(Run& /*run*/, Arguments in) {
  return Datum::integer(static_cast<int64_t>(nanoseconds_of(moment_of(in[0])) / Unit), Type::Int64);
}

template <class Comparison>
Datum compare(Run& /*run*/, Arguments in) {
  return Comparison()(nanoseconds_of(moment_of(in[0])), nanoseconds_of(moment_of(in[1])));
}

constexpr Function methods[] = {
    {"String", "",
     [](Run& run, Arguments in) { return format(run, in[0], "2006-01-02 15:04:05.999999999 -0700 MST"); }},
    {"Format", "s", [](Run& run, Arguments in) { return format(run, in[0], in[1].text()); }},
    {"UTC", "", [](Run& run, Arguments in) { return make_time(run, moment_of(in[0]).in_zone("UTC")); }},
    {"Local", "", [](Run& run, Arguments in) { return make_time(run, moment_of(in[0]).in_zone("UTC")); }},
    {"Add", "i", [](Run& run, Arguments in) { return make_time(run, moment_of(in[0]).plus(in[1].integer())); }},
    {"Unix", "", since_epoch<second>},
    {"UnixMilli", "", since_epoch<1'000'000>},
    {"UnixMicro", "", since_epoch<1000>},
    {"UnixNano", "", since_epoch<1>},
    {"Year", "", [](Run& run, Arguments in) { return part(run, in, "2006"); }},
    {"Month", "", [](Run& run, Arguments in) { return part(run, in, "1", Type::Month); }},
    {"Day", "", [](Run& run, Arguments in) { return part(run, in, "2"); }},
    {"YearDay", "", [](Run& run, Arguments in) { return part(run, in, "002"); }},
    {"Hour", "", [](Run& run, Arguments in) { return part(run, in, "15"); }},
    {"Minute", "", [](Run& run, Arguments in) { return part(run, in, "4"); }},
    {"Second", "", [](Run& run, Arguments in) { return part(run, in, "5"); }},
    {"Weekday", "", [](Run&, Arguments in) { return Datum::integer(weekday_of(moment_of(in[0])), Type::Weekday); }},
    {"IsZero", "", [](Run&, Arguments in) -> Datum { return between(moment_of(in[0]), {}) == 0; }},
    {"Before", "a", compare<std::less<>>},
    {"After", "a", compare<std::greater<>>},
    {"Equal", "a", compare<std::equal_to<>>},
};

constexpr Class time_class{
    .name = "time.Time",
    .methods = methods,
    .marshal = [](Run& run, Datum time) { return format(run, time, "2006-01-02T15:04:05.999999999Z07:00"); },
};

Datum make_time(Run& run, const Moment& moment) {
  return run.new_struct(time_class, {{"seconds", Datum::integer(moment.seconds)},
                                     {"nanoseconds", Datum::integer(moment.nanoseconds)},
                                     {"offset", Datum::integer(moment.offset)},
                                     {"zone", run.string(moment.zone)}});
}

template <bool Must>
Datum modify(Run& run, Arguments in) {
  const auto duration = parse_nanoseconds(in[0].text());
  if (Must && !duration) throw Error({}, "invalid duration \"{}\"", in[0].text());
  return make_time(run, moment_of(in[1]).plus(duration.value_or(0)));
}

template <bool Must>
Datum to_date(Run& run, Arguments in) {
  const auto moment = parse_moment(in[1].text(), in[0].text());
  if (Must && !moment) throw Error({}, "the text is not a time in the layout \"{}\"", in[0].text());
  return make_time(run, moment.value_or(Moment()));
}

Datum ago(Run& run, Arguments in) {
  const __int128 passed = between(moment_or_present(run, in[0]), present(run));
  return run.string(format_nanoseconds(saturate((passed + (passed < 0 ? -second : second) / 2) / second * second)));
}

Datum duration(Run& run, Arguments in) {
  const int64_t seconds = in[0].is_string()             ? parse_integer(in[0].text(), 10).value_or(0)
                          : in[0].type() == Type::Int64 ? in[0].integer()
                                                        : 0;
  return run.string(format_nanoseconds(static_cast<int64_t>(__int128{seconds} * second)));
}

Datum round_duration(Run& run, Arguments in) {
  const __int128 length = in[0].is_string()             ? parse_nanoseconds(in[0].text()).value_or(0)
                          : in[0].type() == Type::Int64 ? in[0].integer()
                          : is_time(in[0])              ? between(moment_of(in[0]), present(run))
                                                        : 0;
  const auto size = static_cast<uint64_t>(length < 0 ? -length : length);
  constexpr std::pair<uint64_t, std::string_view> units[] = {{365 * 86400, "y"}, {30 * 86400, "mo"}, {86400, "d"},
                                                             {3600, "h"},        {60, "m"},          {1, "s"}};
  for (const auto& [seconds, name] : units) {
    if (size > seconds * second) return run.string(fmt::format("{}{}", size / (seconds * second), name));
  }
  return Datum::view("0s");
}

Datum date_in_zone(Run& run, Arguments in) {
  return format_in(run, in[0].text(), in[1], in[2].text());
}

constexpr Function table[] = {
    {"now", "", [](Run& run, Arguments) { return make_time(run, present(run)); }},
    {"ago", "a", ago},
    {"date", "sa", [](Run& run, Arguments in) { return format_in(run, in[0].text(), in[1], "UTC"); }},
    {"dateInZone", "sas", date_in_zone},
    {"date_in_zone", "sas", date_in_zone},
    {"htmlDate", "a", [](Run& run, Arguments in) { return format_in(run, day_layout, in[0], "UTC"); }},
    {"htmlDateInZone", "as", [](Run& run, Arguments in) { return format_in(run, day_layout, in[0], in[1].text()); }},
    {"dateModify", "sa", modify<false>},
    {"date_modify", "sa", modify<false>},
    {"mustDateModify", "sa", modify<true>},
    {"must_date_modify", "sa", modify<true>},
    {"toDate", "ss", to_date<false>},
    {"mustToDate", "ss", to_date<true>},
    {"duration", "a", duration},
    {"durationRound", "a", round_duration},
    {"unixEpoch", "a", [](Run& run, Arguments in) { return run.string(std::to_string(moment_of(in[0]).seconds)); }},
};

}  // namespace

std::span<const Function> date_functions() {
  return table;
}

}  // namespace drover::gotemplate
