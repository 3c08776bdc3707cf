-- A shop with two leaks. Run it as: lua-holdfast leaks.lua shop.hfr
local path = ...

local Session = {__name = "Session"}
local Job = {__name = "Job"}

-- Nobody ever logs out.
local function new_login()
  local sessions = {}
  return function(user)
    sessions[user] = setmetatable({user = user, token = user:rep(8)}, Session)
  end
end

-- Finished jobs are kept for a report that is never written.
local function work(job)
  local finished = {}
  while true do
    finished[#finished + 1] = job
    job = coroutine.yield()
  end
end

login = new_login()
worker = coroutine.wrap(function(job) work(job) end)

for i = 1, 20000 do
  login("user-" .. i)
  worker(setmetatable({number = i, price = i / 4}, Job))
end
holdfast.snapshot(path)
