package credential

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
)

// How many encoders a text may have passed through, such as JSON within JSON within a URL.
const maxLayers = 5

// A hit is a range of a text that spells one server's secret.
type hit struct {
	start, end int
	server     string
}

// A searcher looks for secrets in a text and in each text that decoding it gives. It undoes one encoding
// at a time, in every order, because a password may itself hold what looks like an escape.
type searcher struct {
	index *index
	scope scope
	name  string

	layers [maxLayers + 2][]byte // the text, and what decoding has made of it so far
	seen   []visit
}

// A visit is a decoded text that was searched. Most orders of decoding give the same one.
type visit struct {
	hash  uint64
	depth int
}

var (
	searchers = sync.Pool{New: func() any { return new(searcher) }}
	hashSeed  = maphash.MakeSeed()
)

func search(index *index, scope scope, text, name string) []hit {
	s := searchers.Get().(*searcher)
	defer searchers.Put(s)
	*s = searcher{index: index, scope: scope, name: name, layers: s.layers, seen: s.seen[:0]}
	s.layers[0] = append(s.layers[0][:0], text...)
	return s.searchLayer(0)
}

// searchLayer returns the hits in a layer and in all that it decodes to, as ranges of that layer.
// They are in order of their start, and then the longest first.
func (s *searcher) searchLayer(depth int) []hit {
	text := s.layers[depth]
	hits := s.scan(text)
	if s.decode(lineBreaks, depth) {
		hits = append(hits, lineBreaks.locate(text, s.scan(s.layers[depth+1]))...)
	}
	for _, escaping := range [...]encoding{backslashes, percents} {
		if depth < maxLayers && s.decode(escaping, depth) && s.isNew(depth+1) {
			hits = append(hits, escaping.locate(text, s.searchLayer(depth+1))...)
		}
	}
	// A secret without escapes is found again in every layer.
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(a.start-b.start, b.end-a.end, strings.Compare(a.server, b.server))
	})
	return slices.Compact(hits)
}

// decode fills the next layer, and reports whether there was anything to decode.
func (s *searcher) decode(e encoding, depth int) bool {
	decoded, changed := e.decode(s.layers[depth+1][:0], s.layers[depth])
	s.layers[depth+1] = decoded
	return changed
}

func (s *searcher) isNew(depth int) bool {
	this := visit{maphash.Bytes(hashSeed, s.layers[depth]), depth}
	if slices.Contains(s.seen, this) {
		return false
	}
	s.seen = append(s.seen, this)
	return true
}

func (s *searcher) scan(text []byte) []hit {
	var hits []hit
	s.index.scan(text, func(p *pattern, start int) {
		if s.scope.covers(p) && p.countsAt(text, start, s.name, s.scope.wordsNeedLabel) {
			hits = append(hits, p.hitAt(text, start))
		}
	})
	return hits
}
