package command

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	_ "github.com/mcpgate/mcpgate/pkg/internal/ballast" // without it, every call is slower
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/portal"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/serve"
	"github.com/mcpgate/mcpgate/pkg/internal/telemetry"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Serve the filtered catalog: to one client on stdio, or to many with --listen",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts, err := a.hostOptions(cmd, "info")
			if err != nil {
				return err
			}
			if err := opts.Settings.CheckService(); err != nil {
				return err
			}
			return a.run(cmd.Context(), opts)
		},
	}
	cmd.Flags().String("listen", "", "serve Streamable HTTP at /mcp on this `address`")
	return cmd
}

func (a *app) run(ctx context.Context, opts core.Options) error {
	settings := opts.Settings
	measures, err := telemetry.New(ctx, settings.Telemetry)
	if err != nil {
		return err
	}
	defer measures.Close()
	if settings.Telemetry != (config.Telemetry{}) {
		opts.Observer = measures
	}
	if settings.Audit.Stdout {
		stream := audit.NewStream(a.out)
		defer stream.Close()
		opts.AuditCopy = stream
	}
	h, err := openQuickly(ctx, opts)
	if err != nil {
		return err
	}
	defer a.closeHost(h)
	if err := h.Publish(); err != nil {
		h.Log.Warn().Err(err).Msg("mcpgate status will not see this process")
	}

	if settings.Telemetry.Listen != "" {
		stop, err := serveTelemetry(ctx, h, measures)
		if err != nil {
			return err
		}
		defer stop()
	}
	if settings.Listen != "" {
		return listen(ctx, h)
	}
	in, restoreIn := fileutil.NonBlocking(os.Stdin)
	defer restoreIn()
	out, restoreOut := fileutil.NonBlocking(os.Stdout)
	defer restoreOut()
	serve.Stdio(ctx, h, serve.StdioOptions{In: in, Out: out, Version: h.Version})
	return nil
}

// serveTelemetry serves health and metrics in the background. The host counts as not ready once ctx has ended.
func serveTelemetry(ctx context.Context, h *core.Host, measures *telemetry.Telemetry) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.Settings.Telemetry.Listen)
	if err != nil {
		return nil, fmt.Errorf("telemetry.listen: %w", err)
	}
	h.Log.Info().Str("url", "http://"+listener.Addr().String()).Msg("serving health and metrics")
	ready := func() error {
		if ctx.Err() != nil {
			return errors.New("draining")
		}
		return h.Ready()
	}
	layers := func() []release.Status { return h.Status().Layers() }
	server := &http.Server{Handler: measures.Handler(h.Fleet, layers, ready), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // until it is closed
	return func() {
		_ = server.Close()
		serving.Wait()
	}, nil
}

// loadingGCPercent lets the heap grow to four times what is in use, where Go's default is twice.
const loadingGCPercent = 300

// openQuickly collects garbage less often while the host opens, unless GOGC says how often. Much of
// what loading a bundle allocates is kept, so the collector would go through the same memory again and again.
func openQuickly(ctx context.Context, opts core.Options) (*core.Host, error) {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(loadingGCPercent)
		defer debug.SetGCPercent(usual)
	}
	return core.Open(ctx, opts)
}

// listen runs the shared service, with its pages if the settings have them.
func listen(ctx context.Context, h *core.Host) error {
	opts := serve.HTTPOptions{Settings: h.Settings, Log: h.Log, Version: h.Version}
	if h.Settings.HasPages() {
		pages, err := portal.New(h)
		if err != nil {
			return err
		}
		defer pages.Close()
		opts.Pages = pages
	}
	return serve.HTTP(ctx, h, opts)
}
