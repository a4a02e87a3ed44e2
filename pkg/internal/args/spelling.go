package args

import (
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// checkSpelling refuses Path where the schema declares path. An open schema would
// pass it unchecked, and a server written in Go would read it all the same.
func checkSpelling(schemas []*jsonschema.Schema, value any) error {
	switch value := value.(type) {
	case map[string]any:
		schemas = withBranches(schemas)
		for name, member := range value {
			inner, declared := memberSchemas(schemas, name)
			if declared != name && declared != "" {
				return fmt.Errorf("%q differs from %q only in case", name, declared)
			}
			if err := checkSpelling(inner, member); err != nil {
				return err
			}
		}
	case []any:
		var inner []*jsonschema.Schema
		for _, s := range withBranches(schemas) {
			inner = append(inner, itemSchemas(s)...)
		}
		for _, item := range value {
			if err := checkSpelling(inner, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// itemSchemas returns the schemas of a list's items, under any draft. Some may be nil.
func itemSchemas(s *jsonschema.Schema) []*jsonschema.Schema {
	one, _ := s.Items.(*jsonschema.Schema)
	tuple, _ := s.Items.([]*jsonschema.Schema)
	return slices.Concat([]*jsonschema.Schema{one, s.Items2020}, tuple, s.PrefixItems)
}

// memberSchemas also returns the spelling under which the schemas declare the name, if any.
func memberSchemas(schemas []*jsonschema.Schema, name string) (inner []*jsonschema.Schema, declared string) {
	for _, s := range schemas {
		if property := s.Properties[name]; property != nil {
			inner = append(inner, property)
			declared = name
		} else if other, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
			inner = append(inner, other)
		}
	}
	for i := 0; declared == "" && i < len(schemas); i++ {
		for property := range schemas[i].Properties {
			if Fold(property) == Fold(name) {
				declared = property
			}
		}
	}
	return inner, declared
}

// withBranches adds all the schemas that apply to the same value.
func withBranches(schemas []*jsonschema.Schema) (all []*jsonschema.Schema) {
	for pending := slices.Clone(schemas); len(pending) > 0; pending = pending[1:] {
		if s := pending[0]; s != nil && !slices.Contains(all, s) {
			all = append(all, s)
			for _, branches := range [][]*jsonschema.Schema{{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf} {
				pending = append(pending, slices.DeleteFunc(slices.Clone(branches), func(s *jsonschema.Schema) bool { return s == nil })...)
			}
		}
	}
	return all
}
