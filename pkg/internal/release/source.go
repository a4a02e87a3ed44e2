package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

// A fetcher gets a bundle from one kind of source.
type fetcher interface {
	// fetch returns errUnchanged if the source still has what tag stands for.
	fetch(ctx context.Context, tag string) (files policy.Files, newTag string, err error)
}

var errUnchanged = errors.New("unchanged")

// An unreadableError is for something that a source did serve, but that is no bundle.
type unreadableError struct{ error }

// A Source is a place that serves a bundle.
type Source struct {
	Name   string // without userinfo and query, which may hold credentials that change
	Remote bool
	fetcher
}

// NewSource understands a directory, a file, an http(s):// URL or an oci:// reference.
// service is a file with the credentials for HTTP, or "".
func NewSource(location, service string, vars config.Vars) (*Source, error) {
	if !fileutil.IsURL(location) {
		return &Source{Name: location, fetcher: &local{path: location}}, nil
	}
	location, err := vars.Expand(location)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(location)
	if err != nil || !slices.Contains([]string{"http", "https", "oci"}, address.Scheme) || address.Host == "" {
		return nil, errors.New("the policy's source must be a directory, a .tar.gz, an http(s):// URL or an oci:// reference")
	}
	s := &Source{Name: address.Scheme + "://" + address.Host + address.Path, Remote: true}
	if address.Scheme == "oci" {
		s.fetcher, err = newRegistry(location)
	} else {
		s.fetcher, err = newWebServer(address, service, vars)
	}
	return s, err
}

// Fetch returns what the source has now.
func (s *Source) Fetch(ctx context.Context) (policy.Files, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	files, _, err := s.fetch(ctx, "")
	return files, err
}

// How long a folder must stay the same. One that is caught halfway through a
// checkout may have its tables, and not yet the rules that narrow them.
const settleTime = 200 * time.Millisecond

// A local source is a folder or a file.
type local struct {
	path   string
	polled bool
}

func (l *local) fetch(ctx context.Context, tag string) (policy.Files, string, error) {
	defer func() { l.polled = true }()
	files, err := policy.ReadFiles(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	if err != nil {
		return nil, "", unreadableError{err}
	}
	seen := fingerprint(files)
	if seen == tag {
		return nil, tag, errUnchanged
	}
	if l.polled {
		if !tasks.Sleep(ctx, settleTime) {
			return nil, "", ctx.Err()
		}
		if again, err := policy.ReadFiles(l.path); err != nil || fingerprint(again) != seen {
			return nil, tag, errUnchanged
		}
	}
	return files, seen, ctx.Err()
}

// fingerprint is a digest of the names and bytes of all files. Signatures hold it, so its form must not change.
func fingerprint(files policy.Files) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %d\n", name, len(files[name]))
		sum.Write(files[name])
	}
	return hex.EncodeToString(sum.Sum(nil))
}
