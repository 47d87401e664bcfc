#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/remote/app.hpp"
#include "cli/remote/app_state.hpp"
#include "cli/remote/output.hpp"

// Applications, as `argocd` prints them.
namespace drover::cli::remote {

Listing application_listing();
Row row_of(const ObjectState& state);

/// The destination's server, or else its name.
std::string cluster_in(const Value& spec);
std::string project_in(const Value& spec);
/// The only source, or the first.
const Value& first_source(const Value& spec);
/// "Automated (Prune)", "Automated", or `manual`.
std::string policy_text(const Value& spec, std::string_view manual);

void print_sources(const Value& spec);
/// A source's Helm parameters.
void print_parameters(const Value& source);
void print_summary(Client& client, const Value& application);
/// After an empty line. False if it has none.
bool print_conditions(const Value& application);
void print_operation(const Value& application);
/// As a table, or in the tree formats with the objects that they own.
void print_objects_of(Client& client, const Value& application);
void print_history(const Value& application);

/// A node of a resource tree, and the lines that join it to its parent.
struct Branch {
  std::string lines;
  Value node;
};

/// Each node after its parent.
std::vector<Branch> branches_of(const Value& nodes);
/// "<unknown>" if it has no `createdAt`.
std::string age_of(const Value& node);

}  // namespace drover::cli::remote
