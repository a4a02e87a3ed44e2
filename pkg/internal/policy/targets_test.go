package policy_test

import (
	"fmt"
	"math/rand/v2"
	"net/mail"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

const targetsTable = `approved_by: security
launch: [server]
known_targets: ["*@acme.example", wiki.acme.example, "*.cdn.acme.example", "https://git.example/acme/**", "acme/*", "team-*", Alice, "42"]
tools:
  send: {risk: write, pin: none, description: x, schema: {type: object}, labels: [egress], targets: [to, links, guests.email]}
  book: {risk: write, pin: none, description: x, schema: {type: object}, targets: [to]}
`

// afterUntrusted returns a function that decides calls by a user who has read untrusted and private text.
func afterUntrusted(t testing.TB) func(tool string, arguments args.Object) policy.Verdict {
	decider := compile(t, policy.Files{tableFile: []byte(targetsTable)}).Decider()
	return func(tool string, arguments args.Object) policy.Verdict {
		in := call(tool)
		in.Args = arguments
		in.History = policy.History{Labels: []string{"private", "untrusted"}, Targets: []string{"bob@partner.example", "*@star.example", "partner.example"}}
		return decider.Decide(t.Context(), in)
	}
}

func TestWhichTargetsAreKnown(t *testing.T) {
	t.Parallel()
	decide := afterUntrusted(t)
	for want, targets := range map[policy.Effect][]string{
		policy.Allow: {
			"", "a@acme.example", "A.O'Neil+x@ACME.example", "a@acme.example, b@acme.example;c@acme.example", "Bob@Partner.example",
			"wiki.acme.example", "HTTPS://Wiki.acme.example:8443/a/Größe_(1)?b=c#d", "wiki.acme.example/a", "http://a.b.cdn.acme.example/",
			"https://git.example/acme", "https://GIT.example/acme/web/pulls?q=1", "acme/web.js", "acme/.github", "team-red", "Alice",
		},
		policy.Ask: {
			" ", "a@other.example", "a@acme.example, b@other.example", "b@other.example,a@acme.example", "b@other.example a@acme.example",
			"a@acme.example <b@other.example>", "b@other.example@acme.example", "b%other.example@acme.example", "other.example!b@acme.example",
			"a@acme.example.other.example", "a@notacme.example", "a@x.acme.example", "a@acme.example.", "a@acme.example\n", "a@аcme.example",
			"a@acme.example\nBcc: b@other.example", "@acme.example", "a@wiki.acme.example", "wi\u212ai.acme.example", "wikixacme.example",
			"https://wiki.acme.example@other.example", `https://wiki.acme.example\@other.example`, `https://other.example\.cdn.acme.example`,
			"other.example/.cdn.acme.example", "other.example#.cdn.acme.example", "https://other.example/wiki.acme.example",
			"wiki.acme.example/b@other.example", "wiki.acme.example?@other.example", "wiki.acme.example/,other.example", "ftp://wiki.acme.example",
			"https://wiki.acme.example/go?to=https://other.example", "https://wiki.acme.example//other.example", "cdn.acme.example",
			"https://git.example/other", "https://git.example/acme-other", "https://git.example/acme/../other", "https://git.example/acme/%2e%2e/other",
			"http://git.example/acme/web", "acme/..", "acme/a/b", "acme/a,other/b", "team-a.other.example", "team-a,mallory", "alice", "Alice, Mallory",
			"x@star.example", "https://partner.example/a",
		},
	} {
		for _, target := range targets {
			if got := decide("send", args.Object{"to": target}); got.Effect != want {
				t.Errorf("%q: %v", target, got.Decision(nil))
			}
		}
	}
}

func TestWhichLinksAreKnown(t *testing.T) {
	t.Parallel()
	decide := afterUntrusted(t)
	for want, bodies := range map[policy.Effect][]string{
		policy.Allow: {
			"Hello. It costs 9.50, e.g. at 10:30 in v1.2.3... @bob has C:\\Temp and/or report.pdf.", "你好。我们明天见。",
			"See https://wiki.acme.example/a?b=c.", "See [this](https://wiki.acme.example), or **wiki.acme.example**!",
			`<a href="https://wiki.acme.example/a?b=c&d=e">wiki</a>`, "Ask Ann <Ann@acme.example>, or mailto:ann@acme.example",
		},
		policy.Ask: {
			"www.other.example", "other.example/a.pdf", "notes.zip", "![](//other.example/a.png)", "![](//134744072)", "http://134744072/a", "http:other",
			"192.0.2.1", "other。example", "пример.рф", "other.\u200bexample", `https\:\/\/other\.example`, "b@other.example", "javascript:go()",
			"https://wiki.acme.example/a,https://other.example", "https://wiki.acme.example'@134744072", "[wiki.acme.example](http://[2001:db8::1])",
			"<a href=\"https://wiki.acme.example\n.co\">", `<img src="https&#58;&#47;&#47;other&#46;example">`, "mailto:a@acme.example?bcc=b@other.example",
		},
	} {
		for _, body := range bodies {
			if got := decide("send", args.Object{"to": "Alice", "parts": []any{map[string]any{"text": body}}}); got.Effect != want {
				t.Errorf("%q: %v", body, got.Decision(nil))
			}
		}
	}
}

func TestWhereTargetsAreFound(t *testing.T) {
	t.Parallel()
	decide := afterUntrusted(t)
	for _, test := range []struct{ tool, arguments, want string }{
		{"send", `{"body": "Hello"}`, "allowed"},
		{"send", `{"to": null, "links": []}`, "allowed"},
		{"send", `{"to": [["Alice"], 42], "guests": [{"email": "a@acme.example", "name": "Ann"}]}`, "allowed"},
		{"send", `{"to": ["Alice", ["Mallory"]]}`, `the target "Mallory" is not known`},
		{"send", `{"to": [43, true]}`, `the targets "43", "true" are not known`},
		{"send", `{"to": [1,2,3,4,5,6,7,8,9,10,11,12]}`, `and 2 more are not known`},
		{"send", `{"to": {"name": "Alice"}}`, `the target "{\"name\":\"Alice\"}" is not known`},
		{"send", `{"to": "a@аcme.example"}`, `"a@\u0430cme.example"`},
		{"send", `{"TO": "Mallory"}`, `"Mallory"`},
		{"send", `{"lin\u212a\u017f": "Mallory"}`, `"Mallory"`},
		{"send", `{"guests": [{"email": "Alice"}, {"email": "Mallory"}]}`, `"Mallory"`},
		{"send", `{"guests": ["Mallory"]}`, `"Mallory"`},
		{"send", `{"fields": {"https://other.example": 1}}`, `the link "https://other.example" is not known`},
		{"book", `{"To": "Mallory"}`, `"Mallory"`},
	} {
		arguments, err := args.Parse([]byte(test.arguments))
		if err != nil {
			t.Fatal(err)
		}
		if got := decide(test.tool, arguments).Decision(nil).String(); !strings.Contains(got, test.want) {
			t.Errorf("%s %.100s: got %s, want %s", test.tool, test.arguments, got, test.want)
		}
	}
}

func TestArgumentsTooLargeToCheckNeedApproval(t *testing.T) {
	decide := afterUntrusted(t)
	huge := strings.Repeat("word ", 100_000)
	for _, test := range []struct{ tool, arguments, want string }{
		{"send", `{"to": "Alice", "body": "` + huge + `"}`, "too large to check"},
		{"send", `{"to": [` + strings.Repeat(`"Alice",`, 5000) + `"Mallory"]}`, "too large to check"},
		{"send", `{"to": "Alice", "body": "` + strings.Repeat("wiki.acme.example ", 300) + `other.example"}`, "too large to check"},
		{"book", `{"to": "Alice", "note": "other.example ` + huge + `"}`, "allowed"},
	} {
		arguments, err := args.Parse([]byte(test.arguments))
		if err != nil {
			t.Fatal(err)
		}
		// The bubble's clock stands still, so a slow machine can't run into the limit on a decision's time.
		synctest.Test(t, func(t *testing.T) {
			if got := decide(test.tool, arguments).Decision(nil).String(); !strings.Contains(got, test.want) {
				t.Errorf("%s %.100s: got %s, want %s", test.tool, test.arguments, got, test.want)
			}
		})
	}
}

var glue = []string{
	"", " ", ",", ";", "\n", "\t", "@", ".", "/", "\\", ":", "?", "#", "%", "!", "<", ">", `"`, "'", "(", ")", "[", "]", "*", "|", "=", "&",
	"-", "_", "%40", "%2e", "%2f", "\x00", "\u200b", "\u202e", "。", "＠", "／", "https://", "//", "mailto:", "a@",
}

// mixed glues a stranger's name between known ones.
func mixed(random *rand.Rand, stranger string) string {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	known := []string{"", "a@acme.example", "acme.example", "wiki.acme.example", "https://wiki.acme.example", "x.cdn.acme.example", "Alice", "team-a"}
	some := func() string { return pick(glue) + pick([]string{"", "", pick(glue)}) }
	if random.IntN(2) == 0 {
		return pick(known) + some() + stranger + pick([]string{"", some()})
	}
	return pick([]string{"", some()}) + stranger + some() + pick(known)
}

// destinations gives the domains that Go's own parsers find in a target, also where a lax server splits it first.
func destinations(target string) (domains []string) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(",; \t\n", r) }
	for _, part := range append(strings.FieldsFunc(target, isSeparator), target) {
		addresses, _ := mail.ParseAddressList(part)
		for _, address := range addresses {
			domains = append(domains, address.Address[strings.LastIndex(address.Address, "@")+1:])
		}
		for _, text := range []string{part, "https://" + part, strings.ReplaceAll(part, `\`, "/")} {
			if parsed, err := url.Parse(text); err == nil && strings.Contains(parsed.Host, ".") {
				domains = append(domains, parsed.Hostname())
			}
		}
	}
	return domains
}

func TestNoSpellingOfAStrangerIsAKnownTarget(t *testing.T) {
	t.Parallel()
	decide := afterUntrusted(t)
	random := rand.New(rand.NewPCG(1, 2))
	allowed := 0
	for i := range 3000 {
		target := mixed(random, []string{"other.example", "b@other.example", "https://other.example/"}[i%3])
		verdict := decide("book", args.Object{"to": target})
		if verdict.Effect == policy.Deny {
			t.Fatalf("%q: %v", target, verdict.Decision(nil))
		}
		if !verdict.Allowed() {
			continue
		}
		allowed++
		for _, domain := range destinations(target) {
			if !strings.HasSuffix("."+domain, ".acme.example") {
				t.Errorf("%q passes, and leads to %s", target, domain)
			}
		}
	}
	if allowed == 0 {
		t.Error("no target passed, not even other.example@acme.example, so the parsers were never asked")
	}
}

func TestNoTextAroundAStrangersLinkHidesIt(t *testing.T) {
	t.Parallel()
	decide := afterUntrusted(t)
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 1500 {
		body := mixed(random, []string{"https://other.example/", " www.other.example/", "<//134744072/"}[i%3])
		if verdict := decide("send", args.Object{"to": "Alice", "body": body}); verdict.Effect != policy.Ask {
			t.Errorf("%q: %v", body, verdict.Decision(nil))
		}
	}
}

func TestATargetMustBeInTheSchema(t *testing.T) {
	t.Parallel()
	const schema = `{type: object, $defs: {guest: {type: object, properties: {email: {type: string}}}}, properties: {to: {type: string},
      a.b: {type: string}, free: {type: object}, guests: {anyOf: [{type: "null"}, {type: array, items: {$ref: "#/$defs/guest"}}]}}}`
	for target, want := range map[string]string{
		"to": "", "a.b": "", "free.any": "", "guests.email": "",
		"too": `did you mean "to"?`, "guests.mail": `did you mean "guests.email"?`, "to.name": "no argument", "guests[].email": "joined by dots", "id": "ignore_args",
	} {
		text := strings.Replace(table, "{type: object}", schema, 1) + fmt.Sprintf("    ignore_args: [id]\n    targets: [%q]\n", target)
		_, err := policy.Compile(t.Context(), "policy", policy.Files{tableFile: []byte(text)})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", target, err, want)
		}
	}
}

func TestTheReleasedLibraryCannotBeGivenTargets(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"    targets: [to]\n", "known_targets: [a]\n"} {
		_, err := policy.Compile(t.Context(), "policy", withReleasedLibrary(t, policy.Files{tableFile: []byte(table + more)}))
		if !strings.Contains(fmt.Sprint(err), "--refresh-library") {
			t.Errorf("%q: %v", more, err)
		}
	}
}

// The cases are the costliest on each side of the library's limits.
func BenchmarkTargets(b *testing.B) {
	decide := afterUntrusted(b)
	many := func(n int, item any) []any {
		items := make([]any, n)
		for i := range items {
			items[i] = item
		}
		return items
	}
	var deep any = many(2800, true)
	for range 50 {
		deep = map[string]any{"key": deep}
	}
	for name, body := range map[string]any{
		"short": "See https://wiki.acme.example/a", "text": strings.Repeat("Größe und Wort. ", 8000), "values": deep,
		"4 MB of text": strings.Repeat("word ", 800_000), "4 MB of values": many(800_000, true),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if verdict := decide("send", args.Object{"to": "a@acme.example", "body": body}); verdict.Effect == policy.Deny {
					b.Fatal(verdict.Decision(nil))
				}
			}
		})
	}
}
