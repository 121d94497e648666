-- Reads the cluster's members from the `server` lines of the backend `nodes`, so that they are listed only once.

local function servers()
    return core.backends.nodes.servers
end

-- A draining node answers its health check with 503, and still serves what it stores.
local function state_of(server)
    local status = server:get_stats().status
    if status:find("^UP") then
        return "up"
    end
    return (status:find("^DRAIN") or status:find("^NOLB")) and "draining" or "down"
end

core.register_fetches("node_state", function(txn)
    local server = servers()[txn:get_var("txn.node")]
    return server and state_of(server) or "unknown"
end)

-- HAProxy allows nothing in a server's name that JSON would have to escape.
core.register_fetches("node_list", function()
    local nodes = {}
    for name, server in pairs(servers()) do
        table.insert(nodes, string.format('{"name":"%s","state":"%s"}', name, state_of(server)))
    end
    table.sort(nodes)
    return '{"nodes":[' .. table.concat(nodes, ",") .. "]}"
end)

-- A frozen node would hold its requests until they time out. Once they are cut off, their clients send them again.
-- A node that refuses connections is left to HAProxy, which gives those requests a proper answer.
core.register_task(function()
    while true do
        core.sleep(1)
        for _, server in pairs(servers()) do
            local stats = server:get_stats()
            if stats.status:find("^DOWN") and stats.check_status:find("TOUT") then
                server:shut_sess()
            end
        end
    end
end)
