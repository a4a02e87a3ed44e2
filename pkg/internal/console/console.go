// Package console is a local web page for the hosts of one project: their servers, catalog, approvals and audit log.
//
// It can turn switches and answer approvals, and can't edit policy. The page is
// plain files in page/ and in package web, which build their DOM from text and never from markup.
//
// Handlers run concurrently. They share the host, and the catalogs that were last read, which have a lock of their own.
package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
)

//go:embed page
var files embed.FS

type console struct {
	*core.Host
	offers *offers
}

// hostCheck is how often the console looks whether a host has started.
const hostCheck = 500 * time.Millisecond

// Serve runs the console on loopback until ctx ends. Its audit and rollout pages read log. show is given its link.
func Serve(ctx context.Context, h *core.Host, log *search.Log, port uint16, show func(link string)) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	c := console{Host: h, offers: &offers{byServer: map[string]keptOffer{}}}
	background := tasks.NewGroup()
	defer background.Close()
	background.Every(hostCheck, c.yieldToHosts)

	token := rand.Text()
	server := &http.Server{
		Handler: guard(token, c.routes(log)), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	show(fmt.Sprintf("http://%s/%s/", listener.Addr(), token))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c console) routes(log *search.Log) http.Handler {
	page, _ := fs.Sub(files, "page") // it is embedded
	mux := web.NewMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.HandleFunc("GET /api/overview", c.overview)
	mux.HandleFunc("GET /api/servers", c.servers)
	mux.HandleFunc("GET /api/catalog", c.catalog)
	mux.HandleFunc("GET /api/name", c.name)
	mux.HandleFunc("GET /api/answers", c.answers)
	mux.HandleFunc("POST /api/switch", action(c.setSwitch))
	mux.HandleFunc("POST /api/approval", action(c.answer))
	pages := logPages{host: c.Host, log: log}
	if log.Path() != core.OpenAudit(c.Settings).Path() {
		pages.folder = untrusted.ShellWord(log.Path())
	}
	pages.register(mux)
	return mux
}

// guard admits only requests that have the token. It is in the path, because a cookie would also go to every other port of this machine.
func guard(token string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(http.StripPrefix("/"+token, next))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		web.Protect(w)
		given, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !config.IsLoopback(r.Host) || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "Open the link that mcpgate console printed.", http.StatusForbidden)
		case !inside:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
