drover_library(hub
  SOURCES
    application_status.cpp
    application_worker.cpp
    approval.cpp
    cluster_pool.cpp
    controller.cpp
    installer.cpp
    lineage.cpp
    log.cpp
    placement_writer.cpp
    repository_poller.cpp
    set_writer.cpp
    status_writer.cpp
    store.cpp
  USES drover_sync spdlog::spdlog)
