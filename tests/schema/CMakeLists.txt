drover_test(schema SOURCES schema_test.cpp USES drover_schema)
