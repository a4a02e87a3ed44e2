# What is known about the programs that fetch a package or an image, and run it.
package mcpgate.golden

# A runner is such a program, as npx is. Each part of its subcommand is a pattern.
# flags_follow marks a runner that also reads flags after its operand.
_runners := [
	{"family": "npm", "programs": {"npx", "bunx", "pnpx", "pnx"}, "subcommand": []},
	{"family": "npm", "programs": {"npm"}, "subcommand": ["exec|x"], "flags_follow": true},
	{"family": "npm", "programs": {"bun"}, "subcommand": ["x"]},
	{"family": "npm", "programs": {"pnpm", "yarn"}, "subcommand": ["dlx"]},
	{"family": "python", "programs": {"uvx"}, "subcommand": []},
	{"family": "python", "programs": {"uv"}, "subcommand": ["tool", "run|uvx"]},
	{"family": "python", "programs": {"pipx"}, "subcommand": ["run"]},
	{"family": "uv_run", "programs": {"uv"}, "subcommand": ["run"]},
	{"family": "dotnet", "programs": {"dnx"}, "subcommand": [], "flags_follow": true},
	{"family": "dotnet", "programs": {"dotnet"}, "subcommand": ["tool", "exec|execute"], "flags_follow": true},
	{"family": "go", "programs": {"go"}, "subcommand": ["run"]},
	{"family": "deno", "programs": {"deno"}, "subcommand": []},
	{"family": "deno", "programs": {"deno"}, "subcommand": ["run|serve"]},
	{"family": "deno_x", "programs": {"deno"}, "subcommand": ["x"]},
	{"family": "image", "programs": _engines, "subcommand": ["run"]},
	{"family": "image", "programs": _engines, "subcommand": ["compose", "run"]},
]

# The last one also covers docker container run.
_engines := {"docker", "podman", "nerdctl", "finch", "container"}

# For each family of runners:
#   exact                patterns for a target that can't change
#   example              an exact target, for the advice
#   git, git_example     a pattern for a target that is a repository, and an exact one for the advice
#   fetches              a pattern for the operands that are fetched, if not all are
#   package_flags        flags that name the package in place of the operand
#   extra_package_flags  flags that name more packages
#   version_flag         a flag that gives the operand's version
#   takes_value          a pattern for the flags whose value is the next word
#   switches             a pattern for the flags that have no value; any other flag is unknown
_families := {
	"npm": _npm,
	"python": _python,
	"uv_run": object.union(_python, {"fetches": `^https?://`}),
	"dotnet": _dotnet,
	"go": _go,
	"deno": object.union(_deno, {"fetches": `^(npm:|jsr:|https?://|[*$][^/]*$)`}),
	"deno_x": _deno,
	"image": _image,
}

_local_path := `^(\.{1,2}(/|$)|~?/|[A-Za-z]:/|file:)`

_any_of(patterns) := sprintf(`^(%s)$`, [concat("|", patterns)])

_npm := {
	"exact": [
		_local_path,
		`^([\w.@/-]+@npm:)?(@[\w.-]+/)?[\w.-]+@=?v?\d+\.\d+\.\d+([-+][\w.+-]+)?$`,
		`#[0-9a-f]{40}($|::path:|&path:)`,
		`^[\w.-]+\.(tgz|tar\.gz)$`,
	],
	"example": "name@1.2.3",
	"git": `(^|@)(git[+:@]|(github|gitlab|bitbucket|gist):)|://github\.com/[^/]+/[^/]+$|^[\w.-]+/[\w.-]+(#.*)?$`,
	"git_example": "git+https://host/repository#COMMIT",
	"package_flags": {"-p", "--package"},
	"extra_package_flags": set(),
	"takes_value": _any_of([
		`-[pcwC]|--(package|call|workspace|prefix|cache|registry|@[\w.-]+:registry|userconfig|globalconfig|tag|before)`,
		`--(loglevel|node-options|script-shell|shell|cafile|proxy|https-proxy|noproxy|reporter|allow-build|dir)`,
	]),
	"switches": _any_of([
		`-[yqsd]+|--no(-.+)?|--(yes|quiet|silent|verbose|force|offline|prefer-(offline|online)|ignore-(scripts|existing))`,
		`--(legacy-peer-deps|bun|shell-mode|workspaces)`,
	]),
}

_python := {
	"exact": [
		_local_path,
		`^[\w.-]+(\[[\w,. -]*\])? *(===?|@) *v?\d[\w.+!-]*$`,
		`^[\w.-]+(\[[\w,. -]*\])? *@ *(file:|/|\.)`,
		`@[0-9a-f]{40}($|#)|://.*/[0-9a-f]{40}(/|\.zip$|\.tar\.gz$)|#sha256=[0-9a-f]{64}`,
		`^[\w.+-]+(\.(whl|tar\.gz|txt|in)|/[\w./+-]*)$`,
	],
	"example": "name==1.2.3",
	"git": `git\+`,
	"git_example": "git+https://host/repository@COMMIT",
	"package_flags": {"--from", "--spec"},
	"extra_package_flags": {"-w", "--with", "--with-requirements"},
	"takes_value": _any_of([
		`-[wcbifPCp]|--(from|spec|with(-editable|-requirements)?|(build-)?constraints?|overrides?|env-file|pip-args)`,
		`--(index|default-index|(extra-)?index-url|find-links|index-strategy|keyring-provider|allow-insecure-host)`,
		`--(resolution|prerelease|fork-strategy|exclude-newer|link-mode|config-settings?|torch-backend|([a-z-]+-)?package)`,
		`--(python(-platform|-preference)?|cache-dir|color|directory|project|config-file|(no-)?extra|([a-z]+-)?group)`,
	]),
	"switches": _any_of([
		`-[qvnUmse]+|--(isolated|lfs|upgrade|reinstall|refresh|compile-bytecode|quiet|verbose|offline|preview)`,
		`--(native-tls|system-certs|managed-python|all-(extras|groups|packages)|(only-)?dev|module|(gui-)?script)`,
		`--(exact|active|locked|frozen|path|editable|system-site-packages)`,
		`--no-(env-file|index|sources|build|build-isolation|binary|cache|managed-python|python-downloads|progress)`,
		`--no-(config|dev|default-groups|editable|sync|project)`,
	]),
}

_dotnet := {
	"exact": [`^[\w.-]+@\[?\d+(\.\d+){1,3}([-+][\w.+-]+)?\]?$`],
	"example": "Name@1.2.3",
	"version_flag": "--version",
	"package_flags": set(),
	"extra_package_flags": set(),
	"takes_value": `^(-v|--(version|verbosity|source|add-source|configfile))$`,
	"switches": `^(-y|--(yes|prerelease|interactive|allow-roll-forward|ignore-failed-sources|no-http-cache))$`,
}

_go := {
	"exact": [_local_path, `@v\d+\.\d+\.\d+([-+][\w.+-]+)?$|@[0-9a-f]{40}$|^[^:@]+\.go$`],
	"example": "name@v1.2.3",
	"package_flags": set(),
	"extra_package_flags": set(),
	"takes_value": `^--?(C|p|tags|[a-z]+flags|mod|modfile|exec|overlay|pgo)$`,
	"switches": `^--?([anvx]|race|trimpath|buildvcs|modcacherw)$`,
}

# A flag of Deno's whose value is optional takes it only after =.
_deno := {
	"exact": [`^((npm|jsr):)?(@[\w.-]+/)?[\w.-]+@v?\d+\.\d+\.\d+([-+/].*)?$`, `://.*(@v?\d+\.\d+\.\d+|/[0-9a-f]{40}/)`],
	"example": "npm:name@1.2.3",
	"package_flags": set(),
	"extra_package_flags": set(),
	"takes_value": `^(-[cL]|--(config|import-map|cert|location|seed|ext|log-level|port|host|preload|conditions))$`,
	"switches": _any_of([
		`-[ARWNESIPqry]+|--(allow|deny|no|unstable|inspect|watch)(-.+)?`,
		`--(quiet|yes|reload|cached-only|check|frozen|env(-file)?|node-modules-dir|vendor|version)`,
	]),
}

_image := {
	"exact": [`(^|@)sha256:[0-9a-f]{64}$|^[^*$]+:v?\d+\.\d+\.\d+[\w.-]*$`],
	"example": "image:1.2.3 or image@sha256:...",
	"package_flags": set(),
	"extra_package_flags": set(),
	"takes_value": _any_of([
		`-[ditPq]*[acehlmpuvw]|--(env|env-file|volume|volume-driver|volumes-from|mount|tmpfs|workdir|user|group-add|name)`,
		`--(network|net|net(work)?-alias|publish|expose|add-host|hostname|domainname|dns(-.+)?|ip6?|link|mac-address)`,
		`--(entrypoint|platform|pull|restart|runtime|label(-file)?|annotation|attach|cidfile|detach-keys|stop-.+|log-.+)`,
		`--(cap-add|cap-drop|security-opt|userns|uts|ipc|pid|cgroupns|cgroup-parent|isolation|sysctl|ulimit|storage-opt)`,
		`--(memory(-.+)?|cpus|cpu(set)?-.+|blkio-.+|pids-limit|shm-size|oom-score-adj|gpus|device(-.+)?)`,
		`--(health-.+|secret|pod)`,
	]),
	"switches": _any_of([
		`-[ditPqT]+|--(rm|init|interactive|tty|detach|quiet|privileged|read-only|publish-all|no-healthcheck|sig-proxy)`,
		`--(oom-kill-disable|disable-content-trust|use-api-socket|replace|rmi|env-host|no-hosts)`,
	]),
}

_bridge := {
	"program": `(^|[/\\])(mcp-remote(-client)?|mcp-proxy|supergateway)([@=:].*|\.cmd|\.exe)?$`,
	"url_flag": `^--(sse|streamableHttp)=`,
	"takes_value": _any_of([
		`-H|--(headers?|transport|host|port|resource|auth-timeout|ignore-tool|static-oauth-.+|oauth2Bearer|logLevel)`,
		`--(client-id|client-secret|token-url)`,
	]),
}
