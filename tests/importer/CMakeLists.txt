drover_test(importer SOURCES importer_test.cpp USES drover_importer)
