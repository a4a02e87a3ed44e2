package review

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
)

var (
	urlHosts = regexp.MustCompile(`(?i)([a-z][a-z0-9+]*)://(?:[^/?#\s]*@)?([^/?#\s;"']+)`)
	// As the drivers of MySQL for Go, and of PostgreSQL, write it.
	mysqlHost   = regexp.MustCompile(`@tcp\(([^)]+)\)`)
	keywordHost = regexp.MustCompile(`(?i)(?:^|[\s;])host=([^\s;]+)`)
	keywordPort = regexp.MustCompile(`(?i)(?:^|[\s;])port=(\d+)`)

	hostLabel = regexp.MustCompile(`(?i)^(.*)host(?:name)?$`)
	// mcpgate fetches a runner's package, so the server needs no registry.
	registryLabel = regexp.MustCompile(`(?i)registry$|index([_-]url)?$`)

	// By a URL's scheme, or by what comes before HOST in a name.
	usualPorts = map[string]string{
		"http": "80", "ws": "80", "https": "443", "wss": "443", "postgres": "5432", "postgresql": "5432", "pg": "5432",
		"mysql": "3306", "mariadb": "3306", "sqlserver": "1433", "mssql": "1433", "mongodb": "27017", "redis": "6379", "rediss": "6379",
		"amqp": "5672", "amqps": "5671", "bolt": "7687", "neo4j": "7687", "nats": "4222", "ldap": "389", "ldaps": "636",
	}
)

// addHosts lists those in the URLs, DSNs and host settings of an expanded entry.
func (d *sandboxDraft) addHosts(expanded config.Server) {
	// A password may hold anything, even what looks like a host. No host holds this character.
	fields := labelledValues(expanded.MapCredentials(func(config.Credential) string { return "!" }))
	for _, field := range fields {
		if registryLabel.MatchString(field.Label) {
			continue
		}
		for _, entry := range slices.Concat(hostsInURLs(field.Text), hostsInDSN(field.Text), hostInSetting(field, fields)) {
			if d.masker.Find(entry) != nil || slices.ContainsFunc(strings.Split(entry, "."), isKey) {
				d.note("the name of a host in its launch holds a credential, so it is left out: mcpgate allow %s --host '*.DOMAIN' lists it", d.server.Name)
			} else {
				d.Net = append(d.Net, entry)
			}
		}
	}
}

func isKey(text string) bool {
	return slices.ContainsFunc(credential.Scan("", text), func(found credential.Finding) bool { return found.Certainty == credential.Certain })
}

func hostsInURLs(text string) (entries []string) {
	for _, match := range urlHosts.FindAllStringSubmatch(text, -1) {
		scheme, _, _ := strings.Cut(strings.ToLower(match[1]), "+") // postgresql+psycopg
		for host := range strings.SplitSeq(match[2], ",") {
			entries = append(entries, netEntry(host, usualPorts[scheme])...)
		}
	}
	return entries
}

func hostsInDSN(text string) []string {
	if match := mysqlHost.FindStringSubmatch(text); match != nil {
		return netEntry(match[1], usualPorts["mysql"])
	}
	match := keywordHost.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	if port := keywordPort.FindStringSubmatch(text); port != nil {
		return netEntry(match[1], port[1])
	}
	return netEntry(match[1], usualPorts["postgres"])
}

// hostInSetting reads one such as PGHOST or --host, with the port from PGPORT or --port.
func hostInSetting(field credential.Field, fields []credential.Field) []string {
	match := hostLabel.FindStringSubmatch(field.Label)
	if match == nil {
		return nil
	}
	port := usualPorts[strings.ToLower(strings.Trim(match[1], "_-"))]
	for _, other := range fields {
		if strings.EqualFold(other.Label, match[1]+"port") {
			port = other.Text
		}
	}
	if strings.Contains(field.Text, ".") && net.ParseIP(field.Text) == nil {
		port = cmp.Or(port, usualPorts["https"])
	}
	return netEntry(field.Text, port)
}

// netEntry returns the entry for one host, which may have a port of its own, or nothing if that is no host to connect to.
func netEntry(host, usualPort string) []string {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name = strings.Trim(host, "[]")
		port = usualPort
	}
	if strings.ContainsAny(name, "*/@") || net.ParseIP(name).IsUnspecified() {
		return nil
	}
	entry, err := parseHost(net.JoinHostPort(name, port))
	if err != nil {
		return nil
	}
	return []string{entry}
}
