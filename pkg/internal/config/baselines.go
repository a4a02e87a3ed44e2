package config

import (
	"errors"
	"fmt"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// A Baseline is a bundle of rules that the main bundle can't lift.
type Baseline struct {
	Name    string   `mapstructure:"name"`
	Source  string   `mapstructure:"source"`
	Keys    []string `mapstructure:"keys"`
	Scope   string   `mapstructure:"scope"`
	Service string   `mapstructure:"service"`
}

// BaselineName is what a baseline may be called.
var BaselineName = lazy.Regexp(`^[A-Za-z0-9][\w.-]{0,63}$`)

const baselineExample = "[{name: company, source: baseline.tar.gz, keys: [company.pub]}]"

// checkBaselines checks the list under a key, and returns the line of its first fault.
func checkBaselines(list *yaml.Node, key string) (line int, err error) {
	if list.Kind != yaml.SequenceNode {
		return list.Line, fmt.Errorf("%s must be a list, as in %s", key, baselineExample)
	}
	known := map[string]reflect.Value{}
	collectKeys(known, key+".", reflect.ValueOf(Baseline{}))
	named := map[string]bool{}
	for _, entry := range list.Content {
		if entry.Kind != yaml.MappingNode {
			return entry.Line, fmt.Errorf("each of %s needs a name and a source, as in %s", key, baselineExample)
		}
		if line, err := checkSection(entry, key+".", known); err != nil {
			return line, err
		}
		var baseline Baseline
		if err := entry.Decode(&baseline); err != nil {
			return entry.Line, err
		}
		switch {
		case !BaselineName().MatchString(baseline.Name):
			return entry.Line, errors.New("a baseline needs a name of up to 64 letters, digits, dots, dashes and underscores, as in name: company")
		case named[baseline.Name]:
			return entry.Line, fmt.Errorf("two baselines are called %s: rename one", baseline.Name)
		case baseline.Source == "":
			return entry.Line, fmt.Errorf("the baseline %s needs a source", baseline.Name)
		}
		named[baseline.Name] = true
	}
	return 0, nil
}

// baselinePaths returns each setting of the baselines that may name a file.
func (p *Policy) baselinePaths() (paths []*string) {
	for i := range p.Baselines {
		baseline := &p.Baselines[i]
		paths = append(paths, &baseline.Source, &baseline.Service)
		for j := range baseline.Keys {
			paths = append(paths, &baseline.Keys[j])
		}
	}
	return paths
}
