package release

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/open-policy-agent/opa/v1/bundle"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	signaturesFile = ".signatures.json"
	maxSignature   = 4 << 20 // enough for as many files as a bundle may have
	// bytesClaim is the digest of the files' bytes. OPA's own hashes are of their values,
	// and parsing an altered file just to find that out can take gigabytes.
	bytesClaim = "mcpgate_files"
)

// ErrExpired is for a bundle past its metadata.expires_at.
var ErrExpired = errors.New("the bundle has expired")

// A Verifier says which bundles a host takes. Without keys it takes unsigned ones.
type Verifier struct {
	Keys       []*PublicKey
	Scope      string
	IsBaseline bool // it takes only baselines, and returns them as such
}

// NewVerifier reads the key files.
func NewVerifier(keyFiles []string, scope string) (Verifier, error) {
	v := Verifier{Scope: scope}
	for _, file := range keyFiles {
		key, err := readPublicKey(file)
		if err != nil {
			return v, err
		}
		v.Keys = append(v.Keys, key)
	}
	if scope != "" && v.Keys == nil {
		return v, errors.New("a scope is part of a signature, so policy.scope needs policy.keys, and a baseline's scope its keys")
	}
	return v, nil
}

// A Bundle is a policy that has passed a verifier.
type Bundle struct {
	*policy.Policy
	Key *PublicKey // that signed it; nil if none is required
}

// Load checks the signature before it parses any Rego, then compiles, then checks the expiry.
func (v Verifier) Load(ctx context.Context, origin string, files policy.Files) (b Bundle, err error) {
	if len(v.Keys) > 0 {
		b.Key, err = v.verify(files)
		if err != nil {
			return b, fmt.Errorf("%s: %w", origin, err)
		}
	}
	b.Policy, err = policy.Compile(ctx, origin, files)
	if err == nil && v.IsBaseline {
		b.Policy, err = b.AsBaseline(ctx)
	}
	if err == nil && b.Expired() {
		err = b.expiredError()
	}
	return b, err
}

func (b Bundle) expiredError() error {
	return fmt.Errorf("%w: revision %s was valid until %s; build it again", ErrExpired, b.Revision, b.Expires.Format(time.RFC3339))
}

// verify checks the signature, and returns its key. OPA's own reader is not used: in some configurations, it lets an unsigned bundle through.
func (v Verifier) verify(files policy.Files) (*PublicKey, error) {
	var signatures bundle.SignaturesConfig
	if files[signaturesFile] == nil {
		return nil, errors.New("the bundle is not signed: build it with mcpgate bundle build --key")
	}
	if len(files[signaturesFile]) > maxSignature || json.Unmarshal(files[signaturesFile], &signatures) != nil || len(signatures.Signatures) != 1 {
		return nil, errors.New(signaturesFile + " must hold exactly one signature, in at most 4 MiB")
	}
	claims := tokenPart(signatures.Signatures[0], 1)
	algorithm, scope := tokenPart(signatures.Signatures[0], 0).String("alg"), claims.String("scope")
	for _, key := range v.Keys {
		// The key's type bounds the algorithm. Key ids are ignored: tools set them differently, or not at all.
		if !slices.Contains(key.algorithms, algorithm) {
			continue
		}
		trusted := map[string]*bundle.KeyConfig{"key": {Key: key.pem, Algorithm: algorithm}}
		signed, err := bundle.VerifyBundleSignature(signatures, bundle.NewVerificationConfig(trusted, "key", scope, nil))
		if err != nil {
			continue
		}
		if scope != v.Scope {
			return nil, fmt.Errorf("the bundle is signed for the scope %q, but policy.scope, the baseline's scope or --scope is %q", scope, v.Scope)
		}
		return key, matchFiles(files, signed, claims.String(bytesClaim))
	}
	return nil, errors.New("the bundle's signature is not by any key that is trusted")
}

func tokenPart(token string, index int) wire.Object {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return nil
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(parts[index]) // then it has no members
	return wire.AsObject(decoded)
}

func matchFiles(files policy.Files, signed map[string]bundle.FileInfo, bytesDigest string) error {
	files = maps.Clone(files)
	delete(files, signaturesFile)
	for name := range signed {
		if _, ok := files[name]; !ok {
			return fmt.Errorf("the signature lists %q, which was removed after signing", name)
		}
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, listed := signed[name]; !listed {
			return fmt.Errorf("the signature does not cover %q: it was added after signing", name)
		}
	}
	if bytesDigest != "" && bytesDigest != fingerprint(files) {
		return errors.New("the signature does not match the files: one was altered after signing")
	}
	for _, name := range names {
		if bundle.VerifyBundleFile(name, *bytes.NewBuffer(files[name]), signed) != nil {
			return fmt.Errorf("the signature does not match %q: it was altered after signing", name)
		}
	}
	return nil
}

// CheckPublishable finds, without a key, what would make every host refuse a bundle.
func CheckPublishable(ctx context.Context, origin string, files policy.Files) (Bundle, error) {
	var signatures bundle.SignaturesConfig
	if json.Unmarshal(files[signaturesFile], &signatures) != nil || len(signatures.Signatures) != 1 {
		return Bundle{}, fmt.Errorf("%s is not signed, so mcpgate would not take it from a registry: build it with --key", origin)
	}
	claims, signed := tokenPart(signatures.Signatures[0], 1), map[string]bundle.FileInfo{}
	var listed []bundle.FileInfo
	_ = json.Unmarshal(claims["files"], &listed) // without a list it covers nothing
	for _, file := range listed {
		signed[file.Name] = file
	}
	if err := matchFiles(files, signed, claims.String(bytesClaim)); err != nil {
		return Bundle{}, fmt.Errorf("%s: %w", origin, err)
	}
	return Verifier{}.Load(ctx, origin, files)
}
