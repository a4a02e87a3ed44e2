package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/mcpgate/mcpgate/test/mock"
)

const (
	anonymous = "auth: {anonymous: true}\n"
	// Each call takes a place in this rate, and none has to wait.
	highRate = "999999/s"
)

// measureFeatures compares a plain call with calls that use one more feature each. All clients are one user.
func measureFeatures(r *rig) {
	server := r.echo(80)
	var titles []string
	var latencies, rates []func() float64
	add := func(title, token string, p project) {
		p.servers = 1
		p.rows = 80
		p.risk = "read"
		p.url = server
		url := r.gate(r.write(p))
		connect := func() session { return overHTTPWith(url, token) }
		titles = append(titles, title)
		latencies = append(latencies, connect().p50(500, 200))
		rates = append(rates, callsPerSecond(connect, 400))
	}

	issuer := new(mock.Issuer)
	issuer.Rotate()
	issuer.URL = r.serve(issuer)
	collector := r.serve(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(io.Discard, request.Body) }))

	add("Nothing more", "", project{})
	add("A bearer token", issuer.Token("ada"), project{settings: fmt.Sprintf("auth: {issuer: %q, audience: %s}", issuer.URL, mock.Audience)})
	add("A baseline", "", project{settings: anonymous + "policy: {baselines: [{name: company, source: company}]}"})
	add("A baseline and a shadow bundle", "", project{settings: anonymous + "policy: {baselines: [{name: company, source: company}], shadow: next}"})
	add("Reporting", "", project{settings: anonymous + fmt.Sprintf("report: {url: %q, interval: 100ms}", collector)})
	add("A rate, on SQLite", "", project{rate: highRate})
	database, isInstalled := r.postgres()
	if isInstalled {
		add("A rate, on PostgreSQL", "", project{rate: highRate, settings: anonymous + "state: " + database})
	}

	fmt.Println("| A call over HTTP with | p50 in µs | Calls/s, 16 clients |\n|---|---|---|")
	p50s := medians(latencies...)
	perSecond := medians(rates...)
	for i, title := range titles {
		fmt.Printf("| %s | %.0f | %.0f |\n", title, p50s[i], perSecond[i])
	}
	if !isInstalled {
		fmt.Println("\nPostgreSQL is not installed.")
	}
}

// serve returns the URL of a handler in this process.
func (r *rig) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	r.cleanups = append(r.cleanups, server.Close)
	return server.URL
}
