drover_test(object SOURCES object_test.cpp USES drover_object)
