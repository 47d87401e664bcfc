drover_test(sync SOURCES adoption_test.cpp drift_test.cpp health_test.cpp sync_test.cpp USES drover_sync)
