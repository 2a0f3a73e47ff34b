"""Run a health script as Argo CD does: Lua 5.1, with only the libraries that it opens."""

from lupa.lua51 import LuaRuntime

from tests.support import ROOT

SANDBOX = """
local os = { time = os.time, date = os.date }
require = function(name) return assert(name == "os" and os, "no such module") end
getmetatable("").__index = nil
for _, name in ipairs({ "string", "math", "io", "os", "debug", "coroutine", "python" }) do _G[name] = nil end
"""


def run_script(script, obj):
    lua = LuaRuntime()
    lua.globals().obj = lua.table_from(obj, recursive=True)
    lua.execute(SANDBOX)
    return dict(lua.execute(script))


def health(obj):
    return run_script((ROOT / f"manifests/argocd/health/{obj['kind'].lower()}.lua").read_text(), obj)
