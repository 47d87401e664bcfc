drover_test(helm SOURCES helm_test.cpp USES drover_helm)
