# What a table's sandbox refuses: a start without it, and each connection that it does not list.
package mcpgate

import future.keywords.not

_server_refusals contains _refuse("sandbox", message) if {
	is_object(_table.sandbox)
	not _table.sandbox.optional == true
	input.server.sandbox in {"shield", "none"}
	message := "its sandbox can't be enforced here, and does not say optional: true"
}

_row_refusals contains _refuse("net", "the sandbox's net does not list it") if {
	input.kind == "egress"
	not _net_allows(input.name)
}

# Nobody can approve a connection, so what would hold a call refuses it.
_call_refusals contains _refuse_all("deny", data.rules.ask) if {
	input.kind == "egress"
	count(data.rules.ask) > 0
}

_net_allows(destination) if {
	[host, port] := _host_and_port(destination)
	some entry in _table.sandbox.net
	[listed, listed_port] := _host_and_port(entry)
	port == listed_port
	_net_covers(listed, host)
}

_net_covers("*", _)

_net_covers(listed, host) if listed == host

_net_covers(listed, host) if {
	startswith(listed, "*.")
	endswith(host, trim_prefix(listed, "*"))
}

_port_suffix := `:[0-9]+$`

_host_and_port(entry) := [lower(entry), "443"] if not regex.match(_port_suffix, entry)

_host_and_port(entry) := [lower(trim_suffix(entry, suffix)), trim_prefix(suffix, ":")] if {
	[suffix] := regex.find_n(_port_suffix, entry, 1)
}
