add_executable(second ${main})
