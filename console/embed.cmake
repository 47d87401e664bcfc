# Writes OUTPUT, a source file that defines console_assets() as the files in FOLDER.
# The assembler reads them, which takes no time, where an array of as many numbers would take seconds to compile.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
list(FILTER names EXCLUDE REGEX "^\\.")
foreach(name ${names})
  string(MAKE_C_IDENTIFIER "console_${name}" symbol)
  string(MD5 distinction ${name})
  string(APPEND symbol _${distinction})
  file(SIZE ${FOLDER}/${name} size)
  string(APPEND files "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${FOLDER}/${name}\"\n.popsection)\");\n"
    "extern \"C\" const char ${symbol}[];\n")
  string(APPEND table "    {\"${name}\", {${symbol}, ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/console/assets.hpp\"

${files}
std::span<const drover::server::Asset> drover::server::console_assets() {
  static const Asset assets[] = {
${table}  };
  return assets;
}
")
