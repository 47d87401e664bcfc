drover_test(access SOURCES access_test.cpp USES drover_access)
