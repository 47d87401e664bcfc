drover_test(hub
  SOURCES cluster_report_test.cpp health_explainer_test.cpp operation_test.cpp owed_applications_test.cpp readers_test.cpp
          replicas_test.cpp status_turns_test.cpp
  USES drover_hub)
