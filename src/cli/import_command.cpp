#include <algorithm>
#include <iostream>
#include <iterator>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/workspace.hpp"
#include "importer/collect.hpp"
#include "importer/folder.hpp"
#include "kube/kubeconfig.hpp"
#include "object/secret.hpp"

namespace drover::cli {
namespace {

struct ImportFlags {
  importer::Selection selection;
  std::string terraform;
  std::string out;
  bool with_secrets = false;
  bool force = false;
};

void check_flags(const CommonOptions& common, const ImportFlags& flags) {
  const importer::Selection& selection = flags.selection;
  const bool selects = !selection.kinds.empty() || !selection.namespaces.empty() || !selection.labels.empty();
  if (selects != flags.terraform.empty()) {
    throw Error({}, "import takes either --terraform, or any of --kind, --namespace and --selector");
  }
  if (common.clusters.size() > 1) throw Error({}, "import reads one cluster at a time");
  if (flags.force && flags.out.empty()) throw Error({}, "--force goes with --out");
  if (common.format == Format::Json && !flags.out.empty()) throw Error({}, "--out writes YAML, so it takes no -o json");
}

importer::Import collect(const CommonOptions& common, const ImportFlags& flags) {
  std::optional<importer::TerraformState> state;
  if (flags.terraform == "-") {
    state =
        importer::parse_terraform_state(std::string(std::istreambuf_iterator<char>(std::cin), {}), "standard input");
  } else if (!flags.terraform.empty()) {
    state = importer::parse_terraform_state(read_file(flags.terraform), flags.terraform);
  }
  const bool is_hub = common.clusters.empty() || common.clusters.front() == fleet::hub_name;
  kube::Client client(
      kube::Kubeconfig::load(common.kubeconfig).connection(is_hub ? common.context : common.clusters.front()));
  return net::run(state ? importer::import_state(client, std::move(*state), flags.with_secrets)
                        : importer::import_selection(client, flags.selection, flags.with_secrets));
}

void tell(const std::string& line) {
  std::cerr << printable(line) << '\n';
}

int import_objects(const CommonOptions& common, const ImportFlags& flags) {
  check_flags(common, flags);
  const importer::Import found = collect(common, flags);
  for (const importer::LeftOut& one : found.left_out) tell(fmt::format("Left out {}: {}.", one.what, one.reason));
  if (found.controller_made > 0) {
    tell(fmt::format("Left out {} that the cluster or its controllers made.",
                     count_of(found.controller_made, "object")));
  }
  if (found.manifests.empty()) throw Error({}, "there is nothing to import");
  if (flags.out.empty()) {
    print_objects(found.manifests, common.format);
    return 0;
  }
  importer::write_manifests(flags.out, found.manifests, flags.force);
  tell(fmt::format("Imported {} into {}. Commit them, and give that folder to an Application.",
                   count_of(found.manifests.size(), "object"), flags.out));
  if (const size_t secrets = std::ranges::count_if(found.manifests, is_secret)) {
    tell(fmt::format("The files hold the values of {} in the clear: keep those out of Git.",
                     count_of(secrets, "Secret")));
  }
  if (std::filesystem::exists(std::filesystem::path(flags.out) / "kustomization.yaml")) {
    tell("The folder has a kustomization, so also add them to its resources.");
  }
  return 0;
}

}  // namespace

Command import_command(CommonOptions& common) {
  const auto flags = std::make_shared<ImportFlags>();
  importer::Selection& selection = flags->selection;
  return {"import",
          "Write manifests for live objects, or for those of a Terraform state",
          {{.names = "--kind",
            .target = &selection.kinds,
            .type = "KIND",
            .help = "Objects of this kind; repeatable",
            .splits_at_commas = true},
           {.names = "-n,--namespace",
            .target = &selection.namespaces,
            .type = "NAME",
            .help = "This namespace and its objects; repeatable",
            .splits_at_commas = true},
           {"-l,--selector", &selection.labels, "LABELS", "Objects with these labels, as for kubectl"},
           {"--terraform", &flags->terraform, "FILE", "The objects that `terraform show -json` lists; - reads a pipe"},
           {"--out", &flags->out, "DIR", "Write a file for each, instead of printing them"},
           {"--force", &flags->force, "", "Overwrite files that differ"},
           {"--with-secrets", &flags->with_secrets, "", "Also write Secrets, with their values in the clear"}},
          [&common, flags] { return import_objects(common, *flags); }};
}

}  // namespace drover::cli
