-- Puts a secret in each place that Lua has for one, beside a leak whose name is in the source.
local function secret(place) return os.getenv("STEM") .. place end
local number = math.tointeger(os.getenv("NUMBER"))

local function filled(length)
  local list = {}
  for i = 1, length do list[i] = true end
  return list
end

local sessions = {}
function serve() sessions[#sessions + 1] = filled(200) end
for _ = 1, 1500 do serve() end

_G[secret("global")] = filled(20000)
places = {
  secret("string"),
  number,
  { [secret("field")] = filled(20000) },
  { [secret("key")] = filled(20000), [number + 1] = filled(20000) },
  load("local held = ... return function() return held end -- " .. secret("source"),
       secret("chunk"))(filled(20000)),
}
holdfast.snapshot((...))
