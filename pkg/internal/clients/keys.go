package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A field is one key of an entry, with its value.
type field struct {
	key   string // with those of the objects around it, as in oauth.clientId
	value jsontext.Value
}

// A reader applies a field to an entry.
type reader func(*entry, field) error

// keys are the readers of an object's keys.
type keys map[string]reader

// read applies each member of an object. It goes on after an error, so that no key that switches the entry off is missed.
func (k keys) read(e *entry, prefix string, members wire.Object) (first error) {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		apply, known := k[key]
		if !known {
			apply = notCarried("mcpgate doesn't know it")
		}
		if members[key].Kind() != 'n' {
			first = cmp.Or(first, apply(e, field{prefix + key, members[key]}))
		}
	}
	return first
}

// decode's error doesn't quote the value, which may be a credential.
func decode[T any](f field, into *T, expected string) error {
	if json.Unmarshal(f.value, into) != nil {
		return fmt.Errorf("has a %q that must be %s", f.key, expected)
	}
	return nil
}

const (
	aText = "text, in quotes"
	aList = "a list of texts"
)

// object reads a key whose value has keys of its own.
func object(inner keys) reader {
	return func(e *entry, f field) error {
		var members wire.Object
		if err := decode(f, &members, "an object"); err != nil {
			return err
		}
		return inner.read(e, f.key+".", members)
	}
}

// unless skips a key that has the value which is its default.
func unless(usual string, apply reader) reader {
	return func(e *entry, f field) error {
		if strings.Trim(string(f.value), `"`) == usual {
			return nil
		}
		return apply(e, f)
	}
}

// harmless reads a key that changes nothing about a server.
func harmless(*entry, field) error { return nil }

// notCarried reads a key that mcpgate can't express, so that the user is told of it.
func notCarried(why string) reader {
	return func(e *entry, f field) error {
		e.dropped = append(e.dropped, droppedKey{f.key, why})
		return nil
	}
}

// needsClient reads a key without which the server would not be the same one.
func needsClient(what string) reader {
	return func(e *entry, f field) error {
		e.heldBack = f.key + " " + what
		return nil
	}
}

func offWhen(off bool) reader {
	return func(e *entry, f field) error {
		var value bool
		err := decode(f, &value, "true or false")
		if err == nil && value == off {
			e.switchOff(f.key)
		}
		return err
	}
}

func transport(e *entry, f field) error {
	var name string
	err := decode(f, &name, aText)
	// opencode calls a stdio server local, and finds out how a remote one speaks.
	if name != "local" && name != "remote" {
		e.Type = cmp.Or(e.Type, name)
	}
	return err
}

func command(e *entry, f field) error { return decode(f, &e.Command, aText) }
func args(e *entry, f field) error    { return decode(f, &e.Args, aList) }
func cwd(e *entry, f field) error     { return decode(f, &e.Cwd, aText) }
func envFile(e *entry, f field) error { return decode(f, &e.envFile, aText) }
func env(e *entry, f field) error     { return addValues(e.Env, f) }
func headers(e *entry, f field) error { return addValues(e.Headers, f) }

// addValues leaves out a null, and keeps what another key has set.
func addValues(into map[string]config.Scalar, f field) error {
	var values map[string]*config.Scalar
	err := decode(f, &values, "an object of texts")
	for name, value := range values {
		if _, set := into[name]; value != nil && !set {
			into[name] = *value
		}
	}
	return err
}

func commandList(e *entry, f field) error {
	var words []config.Scalar
	if err := decode(f, &words, aList); err != nil || len(words) == 0 {
		return err
	}
	e.Command, e.Args = string(words[0]), words[1:]
	return nil
}

// zedCommand also takes the object that Zed's earlier versions wrote.
func zedCommand(e *entry, f field) error {
	if f.value.Kind() == '{' {
		return object(keys{"path": command, "args": args, "env": env})(e, f)
	}
	return command(e, f)
}

func zedSettings(e *entry, f field) error {
	if e.Command == "" {
		return errors.New("is started by an extension of Zed's: add its command to mcp.json yourself")
	}
	if len(wire.AsObject(f.value)) > 0 {
		return notCarried(clientOnly)(e, f)
	}
	return nil
}

// remoteURL yields to a client's own key for a URL, which sorts before url.
func remoteURL(e *entry, f field) error {
	if e.URL != "" {
		return notCarried("the entry has another URL")(e, f)
	}
	return decode(f, &e.URL, aText)
}

func streamableURL(e *entry, f field) error {
	e.Type = config.HTTP
	return remoteURL(e, f)
}

// forwardedEnv reads Codex's env_vars: names, or objects with a name, of variables that are passed on if they are set.
func forwardedEnv(e *entry, f field) error {
	var items []jsontext.Value
	if err := decode(f, &items, aList); err != nil {
		return err
	}
	for _, item := range items {
		name := wire.AsObject(item).String("name")
		if name == "" {
			if err := decode(field{f.key, item}, &name, aList); err != nil {
				return err
			}
		}
		if _, set := e.Env[name]; !set {
			e.Env[name] = config.Scalar(config.Optional(name))
		}
	}
	return nil
}

func forwardedHeaders(e *entry, f field) error {
	var variables map[string]string
	err := decode(f, &variables, "an object of texts")
	maps.Copy(e.forwardedHeaders, variables)
	return err
}

func bearerFromEnv(e *entry, f field) error { return decode(f, &e.bearerVariable, aText) }

func onlyTools(e *entry, f field) error {
	e.tools.onlyBy = f.key
	return decode(f, &e.tools.only, aList)
}

func hiddenTools(e *entry, f field) error {
	e.tools.hiddenBy = f.key
	return decode(f, &e.tools.hidden, aList)
}

// callTimeout reads how long a call may take, as a number of the given unit.
func callTimeout(unit time.Duration) reader {
	return func(e *entry, f field) error {
		var number float64
		if err := decode(f, &number, "a number"); err != nil {
			return err
		}
		// Less than a second was meant in another unit, and would fail nearly every call.
		timeout := number * float64(unit)
		if timeout < float64(time.Second) || timeout > float64(longestTimeout) {
			return notCarried("it is not between a second and a day")(e, f)
		}
		e.timeout, e.timeoutBy = time.Duration(timeout).Round(time.Millisecond), f.key
		return nil
	}
}

const longestTimeout = 24 * time.Hour

// opencodeTimeout is a number in version 1, and has a key for each step in version 2.
func opencodeTimeout(e *entry, f field) error {
	milliseconds := callTimeout(time.Millisecond)
	if f.value.Kind() == '{' {
		return object(keys{"execution": milliseconds, "startup": notCarried(startTimeout), "catalog": notCarried(startTimeout)})(e, f)
	}
	// The number is meant for listing tools, so it may lengthen the limit for calls but not shorten it.
	err := milliseconds(e, f)
	if e.timeout > 0 && e.timeout <= time.Minute {
		e.timeout = 0
		return notCarried(startTimeout)(e, f)
	}
	return err
}

// oauth may also be a switch. mcpgate needs none: it only asks for a login when a server does.
func oauth(e *entry, f field) error {
	if kind := f.value.Kind(); kind == 't' || kind == 'f' {
		return nil
	}
	return object(oauthKeys)(e, f)
}

// claudeCodeOAuth spells out the redirect that Claude Code uses with a fixed port, since that is the one which was registered.
func claudeCodeOAuth(e *entry, f field) error {
	err := oauth(e, f)
	if e.OAuth != nil && e.OAuth.CallbackPort != 0 && e.OAuth.RedirectURI == "" {
		e.OAuth.RedirectURI = fmt.Sprintf("http://localhost:%d/callback", e.OAuth.CallbackPort)
	}
	return err
}

func redirectURI(e *entry, f field) error  { return decode(f, &e.oauth().RedirectURI, aText) }
func clientID(e *entry, f field) error     { return decode(f, &e.oauth().ClientID, aText) }
func clientSecret(e *entry, f field) error { return decode(f, &e.oauth().ClientSecret, aText) }
func issuer(e *entry, f field) error       { return decode(f, &e.oauth().Issuer, aText) }
func grant(e *entry, f field) error        { return decode(f, &e.oauth().Grant, aText) }
func scopes(e *entry, f field) error       { return decode(f, &e.oauth().Scopes, aList) }
func callbackPort(e *entry, f field) error {
	return decode(f, &e.oauth().CallbackPort, "a port number")
}
