package engine

import (
	"iter"
	"math/bits"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A Lifetime says for how many questions a field of the input, or a rule's value, stays the same. A greater one is shorter.
type Lifetime int

// The lifetimes. They only affect speed: a value is kept under a key that spells out all that it depends on.
const (
	forever     Lifetime = iota // of a rule that reads no input
	PerServer                   // the same for all that one user asks about one server
	PerName                     // the same for most calls of one name
	PerQuestion                 // seldom the same twice
)

// A Field is a part of the input. No field may hold another.
type Field struct {
	Path     ast.Ref // such as input.user.id
	Lifetime Lifetime
}

// A FieldSet has one bit for each of [Caching.Fields].
type FieldSet uint64

// Indexes yields the positions of the set's fields, in order.
func (s FieldSet) Indexes() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// An Input makes only those parts of Rego's input that an evaluation needs.
type Input interface {
	// Object returns the input with just these fields.
	Object(fields FieldSet) ast.Object
	// AppendKey spells out the values of these fields. Inputs that differ in one of them must get different keys.
	AppendKey(key []byte, fields FieldSet) []byte
}

// noInput is for rules that read none.
type noInput struct{}

func (noInput) Object(FieldSet) ast.Object { return ast.NewObject() }

func (noInput) AppendKey(key []byte, _ FieldSet) []byte { return key }
