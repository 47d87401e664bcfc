drover_test(gotemplate SOURCES template_test.cpp USES drover_gotemplate)
