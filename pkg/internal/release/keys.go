package release

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// A PublicKey is one that bundles may be signed with.
type PublicKey struct {
	File        string `json:"file"`
	Fingerprint string `json:"fingerprint"`

	pem        string
	algorithms []string
}

func (k *PublicKey) String() string { return fmt.Sprintf("%s (%s)", k.File, k.Fingerprint) }

// readPublicKey reads a PEM file. Shared secrets are not taken: whoever can check with one can also sign.
func readPublicKey(file string) (*PublicKey, error) {
	block, err := readPEM(file)
	if err != nil {
		return nil, err
	}
	var key crypto.PublicKey
	switch block.Type {
	case "PUBLIC KEY":
		key, err = x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		key, err = x509.ParsePKCS1PublicKey(block.Bytes)
	default:
		err = fmt.Errorf("it holds a %s, but mcpgate takes only the public key", strings.ToLower(block.Type))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return describeKey(file, key)
}

func describeKey(file string, key crypto.PublicKey) (*PublicKey, error) {
	described := &PublicKey{File: file}
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() >= 2048 {
			described.algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
		}
	case *ecdsa.PublicKey:
		described.algorithms = map[int][]string{256: {"ES256"}, 384: {"ES384"}, 521: {"ES512"}}[key.Params().BitSize]
	case ed25519.PublicKey:
		described.algorithms = []string{"EdDSA"}
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil || described.algorithms == nil {
		return nil, fmt.Errorf("%s: the key must be RSA of at least 2048 bits, ECDSA or Ed25519", file)
	}
	sum := sha256.Sum256(der)
	described.Fingerprint = fmt.Sprintf("sha256:%x", sum[:8])
	described.pem = string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	return described, nil
}

func readPEM(file string) (*pem.Block, error) {
	text, err := fileutil.ReadText(file)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(text)
	if block != nil && block.Type == "EC PARAMETERS" { // openssl ecparam puts these first
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, fmt.Errorf("%s: is not a key in PEM form: mcpgate bundle keygen makes a pair", file)
	}
	if another, _ := pem.Decode(rest); another != nil {
		return nil, fmt.Errorf("%s: holds more than one key: give each a file of its own", file)
	}
	return block, nil
}

// A PrivateKey signs bundles.
type PrivateKey struct {
	Public *PublicKey
	pem    string
}

// ReadPrivateKey reads a PEM file that has no passphrase.
func ReadPrivateKey(file string) (*PrivateKey, error) {
	block, err := readPEM(file)
	if err != nil {
		return nil, err
	}
	var key crypto.PrivateKey
	switch block.Type {
	case "PRIVATE KEY":
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	}
	signer, ok := key.(crypto.Signer)
	if err != nil || !ok {
		return nil, fmt.Errorf("%s: is not a private key without a passphrase", file)
	}
	public, err := describeKey(file, signer.Public())
	return &PrivateKey{public, string(pem.EncodeToMemory(block))}, err
}

// GenerateKey writes name.key and name.pub, and overwrites neither.
func GenerateKey(name, algorithm string) (*PublicKey, error) {
	var signer crypto.Signer
	var err error
	switch algorithm {
	case "RS256":
		signer, err = rsa.GenerateKey(rand.Reader, 3072)
	case "ES256":
		signer, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		err = errors.New("the algorithm must be RS256 or ES256")
	}
	if err != nil {
		return nil, err
	}
	public, err := describeKey(name+".pub", signer.Public())
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(signer)
	if err != nil {
		return nil, err
	}
	if err := create(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600); err != nil {
		return nil, err
	}
	if err := create(public.File, []byte(public.pem), 0o644); err != nil {
		return nil, errors.Join(err, os.Remove(name+".key"))
	}
	return public, nil
}

func create(path string, content []byte, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
