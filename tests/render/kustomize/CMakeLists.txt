drover_test(kustomize SOURCES kustomize_test.cpp USES drover_kustomize)
drover_test(patch SOURCES patch_test.cpp USES drover_value rapidcheck)
