-- Writes the C table of the functions that the files named on the command line define (see
-- src/lua/define.h). So the module knows their names, and reads no file until one is called.

local bindings, files, homes = {}, {}, {}
for k, path in ipairs(arg) do
  files[k] = ('  "%s",\n'):format(path:match "([^/]*)%.lua$")
  for line in io.lines(path) do
    local name = line:match '^define%("([%w_]+)"'
    if name then
      if homes[name] then error(("%s and %s both define %s"):format(homes[name], path, name), 0) end
      homes[name] = path
      bindings[#bindings + 1] = ('  {"%s", run_definition, %d},\n'):format(name, k - 1)
    end
  end
end

io.write '\n#include "lua/define.h"\n\n'
io.write("const char *const definition_files[] = {\n", table.concat(files), "};\n\n")
io.write("const Binding defined_bindings[] = {\n", table.concat(bindings), "  {0}};\n")
