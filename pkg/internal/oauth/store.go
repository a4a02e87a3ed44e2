package oauth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A login is a person's tokens for one server, and all that it takes to refresh them.
type login struct {
	Binding      string           `json:"binding"`
	Issuer       string           `json:"issuer,omitzero"` // the first release stored none
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitzero"` // only from dynamic registration
	Token        oauth2.Token     `json:"token"`

	RevocationURL string `json:"revocation_url,omitzero"`

	// ExtraScopes are those that the server has missed in a token. Each later login asks for them too.
	ExtraScopes []string `json:"extra_scopes,omitempty"`
}

// binding ties a login to an entry. It is a digest because the URL may hold a credential.
func (c *client) binding() string { return digest(c.server.URL, c.ClientID) }

func digest(parts ...string) string { return fmt.Sprintf("%x", sha256.Sum256(wire.JSON(parts))) }

// A loginFile is where one server's login is kept; "" on a host that uses none.
type loginFile string

// A Store is the folder of one person's logins; "" on a host that uses none.
type Store string

func (s Store) file(server string) loginFile {
	if s == "" {
		return ""
	}
	return loginFile(filepath.Join(string(s), config.SafeName(server)+".json"))
}

// Changed returns when a server's login last changed, or the zero time if it has none.
func (s Store) Changed(server string) time.Time { return s.file(server).modified() }

// Forget deletes a server's login, and reports whether there was one.
func (s Store) Forget(ctx context.Context, server string) (bool, error) {
	return s.file(server).remove(ctx)
}

// read returns nil unless there is a sound login with this binding.
func (f loginFile) read(binding string) (*login, error) {
	if f == "" {
		return nil, nil
	}
	text, err := os.ReadFile(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its login can't be read: %w", err)
	}
	var stored login
	usable := json.Unmarshal(text, &stored) == nil && stored.Binding == binding
	if !usable {
		return nil, nil
	}
	return &stored, nil
}

func (f loginFile) write(stored *login) error {
	if err := f.replace(wire.JSON(stored)); err != nil {
		return fmt.Errorf("its login can't be saved: %w", err)
	}
	return nil
}

// replace leaves a file that only its owner can read.
func (f loginFile) replace(text []byte) error {
	_ = os.Chmod(string(f), 0o600) // if there is an old file, the new one gets its mode
	return fileutil.WriteFile(string(f), text, 0o600)
}

// remove reports whether there was a file.
func (f loginFile) remove(ctx context.Context) (bool, error) {
	if _, err := os.Stat(string(f)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, f.locked(ctx, func() error { return os.Remove(string(f)) })
}

// modified returns the zero time if there is no file.
func (f loginFile) modified() time.Time {
	info, err := os.Stat(string(f))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// locked runs a change while no other process does: a refresh token that is
// used twice can get the whole login revoked.
func (f loginFile) locked(ctx context.Context, change func() error) error {
	dir := filepath.Dir(string(f))
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return fmt.Errorf("logins need a private folder: %w", err)
	}
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("its login can't be locked: %w", err)
	}
	return errors.Join(change(), lock.Unlock())
}
