drover_test(base SOURCES base_test.cpp USES drover_base rapidcheck)
