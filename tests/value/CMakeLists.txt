drover_test(value SOURCES value_test.cpp USES drover_value rapidcheck)
