#include "script/lua.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>
#include <string_view>

#include <fmt/format.h>
#include <lua5.2/lua.hpp>

#include "script/interpreter.hpp"
#include "value/json.hpp"

namespace drover::script {
namespace {

constexpr size_t max_memory = size_t{64} << 20;

/// Scripts that were debugged with `print` still call it, and they call some functions by their names in Lua 5.1.
constexpr std::string_view prelude = R"(
os = {time = os.time, date = os.date}
local modules, error = {os = os, string = string, table = table, math = math}, error
function require(name) return modules[name] or error("there is no module " .. tostring(name), 2) end
function print() end
function table.getn(list) return #list end
unpack = table.unpack
dofile, loadfile, load, loadstring, string.dump = nil
)";

/// A state that runs one script.
class Sandbox {
 public:
  Sandbox() {
    constexpr luaL_Reg libraries[] = {{"_G", luaopen_base},
                                      {"table", luaopen_table},
                                      {"string", luaopen_string},
                                      {"math", luaopen_math},
                                      {"os", luaopen_os}};
    for (const luaL_Reg& library : libraries) luaL_requiref(lua_, library.name, library.func, 1);
    lua_settop(lua_, 0);
    load(prelude);
    call();
  }

  /// Never compiled code, which the library does not verify.
  void load(std::string_view text) { require(luaL_loadbufferx(lua_, text.data(), text.size(), "=line", "t")); }

  void set_object(const Value& object) {
    push(object);
    lua_setglobal(lua_, "obj");
  }

  /// Answers the last of the results.
  Value call() {
    // Only inside the call does the library survive a refusal of memory.
    allowed_ = used_ + max_memory;
    const int status = lua_pcall(lua_, 0, LUA_MULTRET, 0);
    allowed_ = std::numeric_limits<size_t>::max();
    require(status);
    if (lua_gettop(lua_) == 0 || lua_isnil(lua_, -1)) return {};
    if (!lua_istable(lua_, -1)) throw Fault(fmt::format("it returns a {}, and no table", luaL_typename(lua_, -1)));
    Value members = Value::map();
    lua_checkstack(lua_, 2);
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) {
      if (lua_type(lua_, -2) == LUA_TSTRING && lua_type(lua_, -1) == LUA_TSTRING) members.set(text(-2), text(-1));
    }
    return members;
  }

 private:
  static void* allocate(void* sandbox, void* block, size_t old_size, size_t size) {
    Sandbox& self = *static_cast<Sandbox*>(sandbox);
    if (block == nullptr) old_size = 0;  // it then tells what the block is for
    if (size > old_size && self.used_ + (size - old_size) > self.allowed_) return nullptr;
    self.used_ = self.used_ + size - old_size;
    if (size > 0) return std::realloc(block, size);
    std::free(block);
    return nullptr;
  }

  std::string_view text(int index) const {
    constexpr size_t longest = 4000;
    size_t size = 0;
    const char* start = lua_tolstring(lua_, index, &size);
    return {start, std::min(size, longest)};
  }

  void require(int status) const {
    if (status == 0) return;
    if (status == LUA_ERRMEM) throw Fault(fmt::format("it needs more than {} MiB", max_memory >> 20));
    std::string message(lua_type(lua_, -1) == LUA_TSTRING ? text(-1) : "it raised an error");
    if (message.starts_with("line:")) message[4] = ' ';
    throw Fault(message);
  }

  void push(const Value& value) {
    if (lua_checkstack(lua_, 3) == 0) throw Fault("the object is nested too deeply");
    if (value.is_null()) return lua_pushnil(lua_);
    if (value.is_bool()) return lua_pushboolean(lua_, value.boolean() ? 1 : 0);
    if (value.is_number()) return lua_pushnumber(lua_, value.number());
    if (value.is_string()) return void(lua_pushlstring(lua_, value.text().data(), value.text().size()));
    lua_createtable(lua_, static_cast<int>(value.items().size()), static_cast<int>(value.entries().size()));
    int count = 0;
    for (const Value& item : value.items()) {
      if (item.is_null()) continue;
      push(item);
      lua_rawseti(lua_, -2, ++count);
    }
    for (const auto& [key, member] : value.entries()) {
      push(key);
      push(member);
      lua_rawset(lua_, -3);
    }
  }

  size_t used_ = 0;
  size_t allowed_ = std::numeric_limits<size_t>::max();
  std::unique_ptr<lua_State, void (*)(lua_State*)> state_{lua_newstate(allocate, this), lua_close};
  lua_State* lua_ = state_.get();
};

std::string evaluate(const std::string& script, const std::string& input, const std::function<void()>& start) {
  Sandbox sandbox;
  sandbox.load(script);
  if (input.empty()) return "";
  sandbox.set_object(parse_json(input));
  start();
  return to_json(sandbox.call());
}

/// One child serves the whole process. Nothing that it keeps changes an answer.
Interpreter& interpreter() {
  static Interpreter shared({.memory = 8 * max_memory, .time = std::chrono::milliseconds(200), .evaluate = evaluate});
  return shared;
}

}  // namespace

void check_lua(const std::string& script) {
  interpreter().compile(script);
}

Value run_lua(const std::string& script, const Value& object) {
  return parse_json(interpreter().run(script, to_json(object)));
}

}  // namespace drover::script
