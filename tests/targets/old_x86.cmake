# The normal build on CPUs without AVX, and with AVX but no FMA. Only `ctest --preset old-x86` runs these.
function(sennet_test_on cpu name)
  string(REGEX REPLACE ",.*" "" model ${cpu})
  add_test(NAME ${model}_${name} CONFIGURATIONS old-x86 COMMAND qemu-x86_64 -cpu ${cpu} ${ARGN})
  set_tests_properties(${model}_${name} PROPERTIES LABELS old-x86 FIXTURES_REQUIRED recording)
endfunction()

# The last has AVX2, under a system that does not save those registers.
foreach(cpu Nehalem SandyBridge Haswell,-xsave)
  sennet_test_on(${cpu} bits_pinned $<TARGET_FILE:sennet_replay> ${pinned})
  sennet_test_on(${cpu} c_api $<TARGET_FILE:sennet_c_api_tests>)
  sennet_test_on(${cpu} cases_rules $<TARGET_FILE:sennet_tool> verify ${PROJECT_SOURCE_DIR}/tests/cases/rules)
endforeach()
# All get the same kernel set, so the oldest stands for them in the long tests.
sennet_test_on(Nehalem bits_recorded $<TARGET_FILE:sennet_replay> ${recording})
foreach(suite kernels runtime importer)
  sennet_test_on(Nehalem ${suite} $<TARGET_FILE:sennet_${suite}_tests>)
endforeach()
