drover_test(sync SOURCES sync_test.cpp USES drover_sync)
