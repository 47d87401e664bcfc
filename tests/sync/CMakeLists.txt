drover_test(sync SOURCES drift_test.cpp health_test.cpp sync_test.cpp USES drover_sync)
