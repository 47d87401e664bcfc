drover_library(server
  SOURCES
    api.cpp
    argo/applications.cpp
    argo/browsing.cpp
    argo/catalog.cpp
    argo/clusters.cpp
    argo/comparison.cpp
    argo/hub_objects.cpp
    argo/logs.cpp
    argo/manifests.cpp
    argo/operations.cpp
    argo/probes.cpp
    argo/projects.cpp
    argo/rendering.cpp
    argo/repositories.cpp
    argo/repository_secret.cpp
    argo/resources.cpp
    argo/routes.cpp
    argo/sets.cpp
    argo/tree.cpp
    console/routes.cpp
    encoding.cpp
    failure.cpp
    http2_refusal.cpp
    listener.cpp
    login/account_routes.cpp
    login/credentials.cpp
    login/session_routes.cpp
    login/settings_routes.cpp
    message.cpp
    message_types.cpp
    metrics.cpp
    openapi.cpp
    outbox.cpp
    own/application_review.cpp
    own/application_routes.cpp
    own/approvals.cpp
    own/clusters.cpp
    own/diagnostics.cpp
    own/drafts.cpp
    own/effects.cpp
    own/fleet_entry.cpp
    own/fleet_index.cpp
    own/fleet_routes.cpp
    own/fleet_view.cpp
    own/listing.cpp
    own/placements.cpp
    own/rights.cpp
    own/rollouts.cpp
    own/routes.cpp
    own/sites.cpp
    protobuf.cpp
    read_only.cpp
    router.cpp
    routes.cpp
    server.cpp
    tls.cpp
    webhooks.cpp
  USES drover_access drover_console_assets drover_review OpenSSL::SSL)
set_source_files_properties(login/settings_routes.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_VERSION="${PROJECT_VERSION}")

file(GLOB tables CONFIGURE_DEPENDS messages/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
foreach(table ${tables})
  file(READ ${table} text)
  string(APPEND messages "R\"table(${text}\n)table\"\n")
endforeach()
file(CONFIGURE OUTPUT messages.inc CONTENT "@messages@" @ONLY)
set_source_files_properties(message_types.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
