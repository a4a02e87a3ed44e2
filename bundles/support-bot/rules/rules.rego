# METADATA
# description: What the support bot may do with the tools that the tables allow.
package rules

import data.mcpgate
import future.keywords.not

deny contains "only repositories of acme may be read" if {
	input.server.name == "github"
	input.kind == "tool"
	not startswith(input.args.repo, "acme/")
}

deny contains "only files under /srv/docs may be read" if {
	input.server.name == "files"
	input.name == "read_file"
	mcpgate.path_outside("path", "/srv/docs")
}
