drover_test(net SOURCES coordination_test.cpp USES drover_net)
