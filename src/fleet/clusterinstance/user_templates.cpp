#include "fleet/clusterinstance/user_templates.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "fleet/clusterinstance/references.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/hub_objects.hpp"
#include "gotemplate/run.hpp"
#include "object/manifest.hpp"
#include "render/helm/conversions.hpp"

namespace drover::fleet::site {
namespace {

using gotemplate::Arguments;
using gotemplate::Class;
using gotemplate::Datum;
using gotemplate::Run;
using gotemplate::Type;

// Templates see Go's structs, so each has its fields in order as `json[!][=GoName] [TYPE]`. JSON leaves an empty field
// out unless it has `!`. The Go name is the JSON name with a capital unless it is given, and the type is a string.
constexpr std::string_view go_types = R"yaml(
ClusterInstanceSpec:
  [clusterName!, pullSecretRef! LocalObjectReference, clusterImageSetNameRef!, sshPublicKey=SSHPublicKey, baseDomain!,
   apiVIPs strings, ingressVIPs strings, holdInstallation bool, additionalNTPSources strings,
   machineNetwork +NetworkEntry, clusterNetwork +ClusterNetworkEntry, serviceNetwork +NetworkEntry, networkType,
   platformType, extraAnnotations maps, extraLabels maps, installConfigOverrides, ignitionConfigOverride,
   diskEncryption *DiskEncryption, proxy *Proxy, extraManifestsRefs +LocalObjectReference, suppressedManifests strings,
   pruneManifests +ResourceRef, cpuPartitioningMode=CPUPartitioning, cpuArchitecture=CPUArchitecture, clusterType,
   templateRefs! +Reference, caBundleRef *LocalObjectReference, nodes! +NodeSpec, reinstall *ReinstallSpec]
NodeSpec:
  [bmcAddress!, bmcCredentialsName! LocalObjectReference, bootMACAddress!, automatedCleaningMode,
   rootDeviceHints *RootDeviceHints, nodeNetwork *NMStateConfigSpec, nodeLabels map, hostName!, hostRef *Reference,
   cpuArchitecture=CPUArchitecture, bootMode, installerArgs, ignitionConfigOverride, role, extraAnnotations maps,
   extraLabels maps, suppressedManifests strings, pruneManifests +ResourceRef, ironicInspect, templateRefs! +Reference]
ClusterData: [Spec! ClusterInstanceSpec, SpecialVars! SpecialVars]
SpecialVars:
  [CurrentNode! NodeSpec, InstallConfigOverrides!, ReleaseImage!, ControlPlaneAgents! int, WorkerAgents! int,
   ArbiterAgents! int]
LocalObjectReference: [name]
Reference: [name!, namespace!]
ResourceRef: [apiVersion!=APIVersion, kind!]
NetworkEntry: [cidr!=CIDR]
ClusterNetworkEntry: [cidr!=CIDR, hostPrefix int]
DiskEncryption: [type, tang +TangConfig]
TangConfig: [url=URL, thumbprint]
Proxy: [httpProxy=HTTPProxy, httpsProxy=HTTPSProxy, noProxy]
ReinstallSpec: [generation!, preservationMode!]
RootDeviceHints:
  [deviceName, hctl=HCTL, model, vendor, serialNumber, minSizeGigabytes int, wwn=WWN,
   wwnWithExtension=WWNWithExtension, wwnVendorExtension=WWNVendorExtension, rotational *bool]
NMStateConfigSpec: [interfaces +Interface, config!=NetConfig config]
Interface: [name!, macAddress!]
)yaml";

Datum held(Run& /*run*/, Datum self) {
  return self.dict().get("held");
}

Datum as_text(Run& run, Arguments in) {
  const Datum value = held(run, in[0]);
  return value.is_bool() ? Datum::view(value.boolean() ? "true" : "false") : render::helm::yaml_text(run, value);
}

constexpr std::array<gotemplate::Function, 1> printable{{{"String", "", as_text}}};
/// A pointer to false is not empty, and neither is a network configuration. In JSON, each is what it holds.
constexpr Class holder{.name = "v1beta1.NetConfig", .methods = printable, .marshal = held};

class GoTypes {
 public:
  GoTypes() : notation_(parse_yaml(*Source::make("Go types", std::string(go_types)))) {
    for (const auto& [name, members] : notation_.entries()) {
      Struct& layout = structs_[name.text()];
      for (const Value& member : members.items()) {
        const std::vector<std::string_view> words = split(member.text(), ' ');
        const std::vector<std::string_view> names = split(words[0], '=');
        std::string& go_name = texts_.emplace_back(trim(names.back(), "!"));
        go_name[0] = static_cast<char>(std::toupper(go_name[0]));
        layout.fields.push_back({go_name, trim(names[0], "!"), !names[0].ends_with('!')});
        layout.types.push_back(words.size() > 1 ? words[1] : "");
      }
      layout.type = {.name = texts_.emplace_back("v1alpha1." + name.string()), .fields = layout.fields};
    }
  }

  /// `+T` is a slice, and `*T` a pointer. The value must outlive the run.
  Datum convert(Run& run, const Value& value, std::string_view type) const {
    if (type.empty()) return Datum::view(value.text());
    if (type == "bool") return value.boolean();
    if (type == "int") return Datum::integer(value.integer());
    if (type[0] == '*' && value.is_null()) return Datum::nil();
    if (type == "config" || type == "*bool") return run.new_struct(holder, {{"held", run.view(value)}});
    if (type == "map" || type == "maps") return convert_map(run, value, type == "maps");
    if (type == "strings") return convert_list(run, value, "", Type::Strings);
    if (type[0] == '+') return convert_list(run, value, type.substr(1), Type::List);

    const Struct& layout = structs_.at(trim(type, "*"));
    gotemplate::Dict* members = run.new_dict(&layout.type);
    members->reserve(layout.fields.size());
    for (size_t index = 0; index < layout.fields.size(); ++index) {
      const gotemplate::Field& field = layout.fields[index];
      members->set(field.name, convert(run, value[field.json_name], layout.types[index]));
    }
    return {members, Type::Struct};
  }

 private:
  struct Struct {
    Class type;
    std::vector<gotemplate::Field> fields;
    std::vector<std::string_view> types;
  };

  Datum convert_list(Run& run, const Value& list, std::string_view element, Type type) const {
    if (list.empty()) return Datum::view(std::span<const Datum>(), type);
    const std::span<Datum> items = run.new_list(list.size());
    std::ranges::transform(list.items(), items.begin(), [&](const Value& item) { return convert(run, item, element); });
    return Datum::view(items, type);
  }

  Datum convert_map(Run& run, const Value& map, bool of_maps) const {
    gotemplate::Dict* members = map.is_null() ? run.nil_map() : run.new_dict();
    for (const auto& [key, value] : map.entries()) members->set(key.text(), convert(run, value, of_maps ? "map" : ""));
    return {members, of_maps ? Type::Map : Type::StringMap};
  }

  Value notation_;
  std::deque<std::string> texts_;
  std::map<std::string_view, Struct> structs_;
};

const gotemplate::Functions& functions() {
  static constexpr std::array<gotemplate::Function, 1> more{
      {{"toYaml", "a", [](Run& run, Arguments in) { return render::helm::yaml_text(run, in[0]); }}}};
  static const gotemplate::Functions all = [] {
    gotemplate::Functions sprig = gotemplate::Functions::sprig();
    sprig.add(more);
    return sprig;
  }();
  return all;
}

gotemplate::Output execute(const gotemplate::Template& parsed, const TemplateInput& input, Position position) {
  const Value agents = agents_of(input.spec);
  const Value data = Value::map({{"Spec", input.spec},
                                 {"SpecialVars", Value::map({{"CurrentNode", input.node},
                                                             {"InstallConfigOverrides", input.install_overrides},
                                                             {"ReleaseImage", input.release_image},
                                                             {"ControlPlaneAgents", agents["controlPlaneAgents"]},
                                                             {"WorkerAgents", agents["workerAgents"]},
                                                             {"ArbiterAgents", agents["arbiterAgents"]}})}});
  static const GoTypes types;
  const gotemplate::Options options;
  Run run(options);
  gotemplate::Output output =
      run.execute("", parsed.syntax().root, types.convert(run, data, "ClusterData"), {&parsed.syntax().definitions});
  if (run.used().clock || run.used().seed) {
    throw Error(position, "it reads the clock or draws random values, so its object would never settle");
  }
  return output;
}

}  // namespace

Value UserTemplates::render(const Value& config_map, const Entry& entry, const TemplateInput& input,
                            std::vector<std::shared_ptr<const void>>& sources, Diagnostics& diagnostics) {
  const std::string name = fmt::format("{}/{}", key_of(config_map), entry.key.text());
  try {
    auto parsed = parsed_.find(name);
    if (parsed == parsed_.end()) parsed = parsed_.try_emplace(name, embedded_source(entry), functions()).first;
    const gotemplate::Output output = execute(parsed->second, input, entry.key.position());
    if (trim(output.text).empty()) return {};
    const SourcePtr printed = output.to_source(name, output.text, {parsed->second.syntax().source});
    sources.push_back(printed);
    std::vector<Value> documents = parse_yaml_documents(*printed, {.dialect = YamlDialect::Kustomize});
    if (documents.empty() || documents.front().is_null()) throw Error(entry.key.position(), "it prints no object");
    const auto second = std::ranges::find_if_not(documents.begin() + 1, documents.end(), &Value::is_null);
    if (second != documents.end()) {
      diagnostics.push_back(warning_at("site-template-documents", second->position(),
                                       "only a template's first document counts, so this one is left out"));
    }
    std::vector<Value> objects;
    collect_objects(documents.front(), objects);
    if (objects.size() != 1) throw Error(documents.front().position(), "it must print one object");
    return objects.front();
  } catch (Error& error) {
    error.diagnostic.message = fmt::format("template {}: {}", entry.key.text(), error.diagnostic.message);
    throw Error(error.diagnostic);
  }
}

}  // namespace drover::fleet::site
